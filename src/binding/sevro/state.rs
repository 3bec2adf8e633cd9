//! One request's private home, furnished with the parts of `agent::isolation`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use napi::Env;
use napi_derive::napi;
use parking_lot::{Mutex, MutexGuard};
use toml::toml;

use super::blocking;
use crate::agent::isolation::{
    Boundary, ClaudeSandbox, CodexProfile, Credential, IsolationError, PrivateHome, Redactor, Unlisted,
    codex_install_roots, create_private_folder, write_private_file,
};
use crate::binding::process::options::NativeProcessOptions;
use crate::binding::promise::{self, Failure, Promise, Result, guarded};
use crate::events::Agent;
use crate::process::{FolderHold, Settings};

/// What a process that uses the folder is run with.
#[derive(Clone, Default)]
pub struct Provisions {
    pub holds: Vec<FolderHold>,
    pub redactor: Redactor,
    /// The folders in which the sandbox leaves placeholders.
    pub littered: Vec<PathBuf>,
}

#[napi(object, object_to_js = false)]
pub struct SevroClaudeSettings {
    /// Besides the protected roots and the secret folders.
    pub hidden: Vec<String>,
    pub read_only: Vec<String>,
    pub allow: Vec<String>,
    /// The CLI's `PATH`.
    pub search_path: String,
}

#[napi(object, object_to_js = false)]
pub struct SevroCodexProfile {
    pub id: String,
    pub writable: Vec<String>,
    pub readable: Vec<String>,
    pub hidden: Vec<String>,
    pub environment: HashMap<String, String>,
    pub max_subagents: Option<i64>,
}

#[napi(object, object_to_js = false)]
pub struct SevroSubject {
    pub is_claude: bool,
    pub binary: String,
    pub workspace: String,
    pub protected_roots: Vec<String>,
}

/// It is deleted by `close`, or when the host dies.
#[napi]
pub struct SevroState {
    home: Option<PrivateHome>,
    /// The protected roots, and the folder that holds the credentials of all runs.
    hidden: Vec<PathBuf>,
    /// For looking in the keychain.
    host: Settings,
    provisions: Arc<Mutex<Provisions>>,
}

/// `host` has the host's own environment.
#[napi]
pub fn sevro_create_state(env: &Env, subject: SevroSubject, host: NativeProcessOptions) -> Result<Promise<SevroState>> {
    let host = host.into_settings(env, None)?;
    let create = move || {
        let agent = if subject.is_claude { Agent::Claude } else { Agent::Codex };
        let mut boundary = Boundary::new(agent, Path::new(&subject.workspace), Path::new(&subject.binary))?;
        boundary.hidden = paths(subject.protected_roots);
        let home = PrivateHome::create(&host.env, &mut boundary)?;
        let Boundary { workspace, hidden, .. } = boundary;
        let provisions = Provisions { holds: home.holds().into(), littered: vec![workspace], ..Default::default() };
        Ok(SevroState { home: Some(home), hidden, host, provisions: Arc::new(provisions.into()) })
    };
    promise::spawn(env, async { blocking(create).await? })
}

#[napi]
impl SevroState {
    /// Makes a folder that the tools of other runs cannot read, and gives its real path.
    #[napi]
    pub fn secret_folder(&self, name: String) -> Result<String> {
        guarded(|| {
            let path = self.home()?.secret(&name);
            create_private_folder(&path)?;
            Ok(text(&path))
        })
    }

    /// Makes a folder that tools can read, and gives its real path.
    #[napi]
    pub fn open_folder(&self, name: String) -> Result<String> {
        guarded(|| Ok(text(&self.home()?.open_folder(&name)?)))
    }

    /// Without a `source`, it takes Claude's login from the keychain.
    #[napi]
    pub fn stage_credential(&self, env: &Env, source: Option<String>, target: String) -> Result<Promise<()>> {
        let settings = self.host.clone();
        let provisions = Arc::clone(&self.provisions);
        promise::spawn(env, async move {
            let from_file = source.is_some();
            let credential = match source {
                Some(path) => blocking(move || Credential::read(Path::new(&path))).await?,
                None => Credential::from_keychain(&settings).await,
            };
            // sevro has one message for a credential that it could not read, and another for one that it read in vain.
            let credential = credential.map_err(|error| match error {
                IsolationError::CredentialOversized { .. } if from_file => Failure::from(error),
                IsolationError::CredentialUnreadable { .. } => Failure::from(error),
                _ => Failure::new("UNFIT_CREDENTIAL", error.to_string()),
            })?;
            lock(&provisions).redactor = Redactor::new(credential.secrets().unwrap_or_default());
            Ok(blocking(move || credential.stage(Path::new(&target))).await??)
        })
    }

    #[napi]
    pub fn write_claude_settings(&self, target: String, settings: SevroClaudeSettings) -> Result<()> {
        guarded(|| {
            let SevroClaudeSettings { hidden, read_only, allow, search_path } = settings;
            ClaudeSandbox::check_programs(search_path.as_ref())?;
            let sandbox = ClaudeSandbox {
                hidden: &[self.hidden.clone(), paths(hidden)].concat(),
                read_only: &paths(read_only),
                allow: &allow.iter().map(String::as_str).collect::<Vec<_>>(),
            };
            Ok(write_private_file(Path::new(&target), sandbox.settings()?.to_string().as_bytes())?)
        })
    }

    #[napi]
    pub fn write_codex_profile(&self, target: String, profile: SevroCodexProfile) -> Result<()> {
        guarded(|| {
            let SevroCodexProfile { id, writable, readable, hidden, environment, max_subagents } = profile;
            let profile = CodexProfile {
                id: &id,
                unlisted: Unlisted::Absent,
                writable: &paths(writable),
                readable: &paths(readable),
                hidden: &paths(hidden),
                environment: &Vec::from_iter(environment),
            };
            let mut config = profile.config()?;
            config.extend(toml! { approval_policy = "never" });
            if let Some(limit) = max_subagents {
                config.extend(toml! { agents = { max_concurrent_threads_per_session = limit } });
            }
            lock(&self.provisions).littered.extend(profile.pinned().into_iter().map(PathBuf::from));
            Ok(write_private_file(Path::new(&target), config.to_string().as_bytes())?)
        })
    }

    /// Says whether the folder is gone.
    #[napi]
    pub fn close(&mut self, env: &Env) -> Result<Promise<bool>> {
        let home = self.home.take();
        promise::spawn(env, async {
            let Some(home) = home else { return Ok(true) };
            Ok(home.close().await)
        })
    }

    pub(super) fn provisions(&self) -> Provisions {
        lock(&self.provisions).clone()
    }

    fn home(&self) -> std::result::Result<&PrivateHome, Failure> {
        self.home.as_ref().ok_or_else(|| Failure::internal("the private home is closed"))
    }
}

/// The folders that Codex's sandbox must be able to read for this program to start in it.
#[napi]
pub fn sevro_codex_install_roots(binary: String) -> Result<Vec<String>> {
    guarded(|| Ok(codex_install_roots(Path::new(&binary))?.iter().map(|root| text(root)).collect()))
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn paths(texts: Vec<String>) -> Vec<PathBuf> {
    texts.into_iter().map(PathBuf::from).collect()
}

fn lock(provisions: &Mutex<Provisions>) -> MutexGuard<'_, Provisions> {
    provisions.lock()
}
