//! One request's private folder, furnished with the parts of `agent::isolation`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi::Env;
use napi_derive::napi;
use toml::toml;

use super::blocking;
use crate::agent::isolation::{
    ClaudeSandbox, CodexProfile, Credential, IsolationError, Redactor, Unlisted, codex_install_roots,
    create_private_folder, write_private_file,
};
use crate::binding::process::options::NativeProcessOptions;
use crate::binding::promise::{self, Failure, Promise, Result, guarded};
use crate::process::{FolderHold, PrivateFolder};

/// What a process that uses the folder is run with.
#[derive(Clone, Default)]
pub struct Provisions {
    pub hold: Option<FolderHold>,
    pub redactor: Redactor,
    /// The folders in which the sandbox leaves placeholders.
    pub littered: Vec<PathBuf>,
}

#[napi(object, object_to_js = false)]
pub struct SevroClaudeSettings {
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

/// It is deleted by `close`, or when the host dies.
#[napi]
pub struct SevroState {
    path: PathBuf,
    folder: Option<PrivateFolder>,
    provisions: Arc<Mutex<Provisions>>,
}

#[napi]
pub fn sevro_create_state(env: &Env, parent: String, prefix: String, workspace: String) -> Result<Promise<SevroState>> {
    promise::spawn(env, async {
        let folder = blocking(move || PrivateFolder::create(parent, &prefix)).await??;
        let provisions = Provisions { hold: Some(folder.hold()), littered: vec![workspace.into()], ..Default::default() };
        Ok(SevroState { path: folder.path().into(), folder: Some(folder), provisions: Arc::new(provisions.into()) })
    })
}

#[napi]
impl SevroState {
    /// Gives the new folder's real path.
    #[napi]
    pub fn make_folder(&self, relative: String) -> Result<String> {
        let path = self.path.join(relative);
        guarded(|| Ok(create_private_folder(&path).map(|()| path.to_string_lossy().into_owned())?))
    }

    /// Without a `source`, it takes Claude's login from the keychain, by running a program with `keychainOptions`.
    #[napi]
    pub fn stage_credential(
        &self,
        env: &Env,
        source: Option<String>,
        target: String,
        keychain_options: NativeProcessOptions,
    ) -> Result<Promise<()>> {
        let settings = keychain_options.into_settings(env, None)?;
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
        let folder = self.folder.take();
        promise::spawn(env, async {
            let Some(folder) = folder else { return Ok(true) };
            Ok(folder.close().await)
        })
    }

    pub(super) fn provisions(&self) -> Provisions {
        lock(&self.provisions).clone()
    }
}

#[napi]
pub fn sevro_write_claude_settings(target: String, settings: SevroClaudeSettings) -> Result<()> {
    guarded(|| {
        let SevroClaudeSettings { hidden, read_only, allow, search_path } = settings;
        ClaudeSandbox::check_programs(search_path.as_ref())?;
        let allow: Vec<_> = allow.iter().map(String::as_str).collect();
        let sandbox = ClaudeSandbox { hidden: &paths(hidden), read_only: &paths(read_only), allow: &allow };
        Ok(write_private_file(Path::new(&target), sandbox.settings()?.to_string().as_bytes())?)
    })
}

/// The folders that Codex's sandbox must be able to read for this program to start in it.
#[napi]
pub fn sevro_codex_install_roots(binary: String) -> Result<Vec<String>> {
    guarded(|| Ok(codex_install_roots(Path::new(&binary))?.iter().map(|root| root.to_string_lossy().into()).collect()))
}

fn paths(texts: Vec<String>) -> Vec<PathBuf> {
    texts.into_iter().map(PathBuf::from).collect()
}

fn lock(provisions: &Mutex<Provisions>) -> MutexGuard<'_, Provisions> {
    provisions.lock().unwrap_or_else(PoisonError::into_inner)
}
