//! One request's `Isolation`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use napi::Env;
use napi_derive::napi;
use parking_lot::Mutex;

use crate::agent::claude::ClaudeSandbox;
use crate::agent::codex::{CodexProfile, Unlisted, install_roots};
use crate::agent::isolation::{Credential, Isolation, IsolationError};
use crate::binding::agent::options::adapter;
use crate::binding::process::options::NativeProcessOptions;
use crate::binding::promise::{self, Failure, Promise, Result, blocking, guarded};
use crate::compat::sevro::isolation;
use crate::process::Settings;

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
    #[napi(ts_type = "Agent")]
    pub agent: String,
    pub binary: String,
    pub workspace: String,
    pub protected_roots: Vec<String>,
}

/// It is deleted by `close`, or when the host dies.
#[napi]
#[derive(Clone)]
pub struct SevroState {
    isolation: Arc<Mutex<Option<Isolation>>>,
    /// For looking in the keychain.
    host: Settings,
}

/// `host` has the host's own environment.
#[napi]
pub fn sevro_create_state(env: &Env, subject: SevroSubject, host: NativeProcessOptions) -> Result<Promise<SevroState>> {
    let host = host.into_settings(env, None)?;
    let create = move || {
        let SevroSubject { agent, binary, workspace, protected_roots } = subject;
        let made = isolation::create(
            adapter(&agent)?,
            workspace.as_ref(),
            binary.as_ref(),
            paths(protected_roots),
            &host.env,
        )?;
        Ok(SevroState { isolation: Arc::new(Some(made).into()), host })
    };
    promise::spawn(env, async { blocking(create).await? })
}

#[napi]
impl SevroState {
    /// Makes a folder that the tools of other runs cannot read, and gives its real path.
    #[napi]
    pub fn secret_folder(&self, name: String) -> Result<String> {
        guarded(|| self.with(|isolation| Ok(text(&isolation.home.make_secret_folder(&name)?))))
    }

    /// Makes a folder that tools can read, and gives its real path.
    #[napi]
    pub fn open_folder(&self, name: String) -> Result<String> {
        guarded(|| self.with(|isolation| Ok(text(&isolation.home.open_folder(&name)?))))
    }

    /// Makes `folder` the CLI's home, with a copy of the login. Without a `source`, that comes from the keychain.
    #[napi]
    pub fn stage_login(&self, env: &Env, source: Option<String>, folder: String) -> Result<Promise<()>> {
        let state = self.clone();
        promise::spawn(env, async move {
            let from_file = source.is_some();
            let credential = match source {
                Some(path) => blocking(move || Credential::read(Path::new(&path))).await?,
                None => isolation::keychain_login(&state.host).await,
            };
            // sevro has one message for a credential that it could not read, and another for one that it read in vain.
            let credential = credential.map_err(|error| match error {
                IsolationError::CredentialOversized { .. } if from_file => Failure::from(error),
                IsolationError::CredentialUnreadable { .. } => Failure::from(error),
                _ => Failure::new("UNFIT_CREDENTIAL", error.to_string()),
            })?;
            let copy = move |isolation: &mut Isolation| {
                isolation.set_cli_home(folder.clone().into());
                isolation.stage(&credential, folder.as_ref())
            };
            blocking(move || state.with(copy)).await?
        })
    }

    /// Gives the file.
    #[napi]
    pub fn write_claude_settings(&self, settings: SevroClaudeSettings) -> Result<String> {
        let SevroClaudeSettings { hidden, read_only, allow, search_path } = settings;
        let allow: Vec<_> = allow.iter().map(String::as_str).collect();
        let sandbox = ClaudeSandbox { hidden: &paths(hidden), read_only: &paths(read_only), allow: &allow };
        guarded(|| self.with(|it| Ok(text(&isolation::write_claude_settings(it, sandbox, &search_path)?))))
    }

    #[napi]
    pub fn write_codex_profile(&self, profile: SevroCodexProfile) -> Result<()> {
        let SevroCodexProfile { id, writable, readable, hidden, environment, max_subagents } = profile;
        let profile = CodexProfile {
            id: &id,
            unlisted: Unlisted::Absent,
            writable: &paths(writable),
            readable: &paths(readable),
            hidden: &paths(hidden),
            environment: &Vec::from_iter(environment),
        };
        guarded(|| self.with(|it| isolation::write_codex_profile(it, profile, max_subagents)))
    }

    /// Says whether the folder is gone.
    #[napi]
    pub fn close(&self, env: &Env) -> Result<Promise<bool>> {
        let isolation = self.isolation.lock().take();
        promise::spawn(env, async {
            let Some(isolation) = isolation else { return Ok(true) };
            Ok(isolation.close().await)
        })
    }

    pub(super) fn with<T>(
        &self,
        work: impl FnOnce(&mut Isolation) -> std::result::Result<T, IsolationError>,
    ) -> std::result::Result<T, Failure> {
        Ok(work(self.isolation.lock().as_mut().ok_or_else(|| Failure::internal("the private home is closed"))?)?)
    }
}

/// The folders that Codex's sandbox must be able to read for this program to start in it.
#[napi]
pub fn sevro_codex_install_roots(binary: String) -> Result<Vec<String>> {
    guarded(|| Ok(install_roots(Path::new(&binary))?.iter().map(|root| text(root)).collect()))
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn paths(texts: Vec<String>) -> Vec<PathBuf> {
    texts.into_iter().map(PathBuf::from).collect()
}
