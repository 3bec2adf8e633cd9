//! Why a run cannot be isolated. Each of these is found before the CLI starts.

use std::io;
use std::path::{Path, PathBuf};

use super::credential::MAX_CREDENTIAL_BYTES;
use crate::error::Coded;
use crate::process::StartError;

#[derive(Debug, thiserror::Error)]
pub enum IsolationError {
    #[error("there is no login at {file:?}: log in, or give isolation.credentialFile or isolation.env.{variable}")]
    NoLogin { file: PathBuf, variable: &'static str },
    #[error("the model provider {provider:?} takes its key from {variable}, which is not set: give it in env")]
    NoProviderKey { provider: String, variable: String },
    #[error("isolation cannot copy the login of {what}: {cure}")]
    Uncopyable { what: String, cure: String },
    #[error("the login cannot be kept outside the sandbox with {what}: {cure}, or use `isolation` without `sandbox`")]
    NotOutside { what: String, cure: String },
    #[error("the login cannot be kept outside the sandbox with {what}: {cure}")]
    NeedsKey { what: String, cure: String },
    #[error("isolation.credentialFile cannot be used, since this agent has no such file: give {0}")]
    NoCredentialFile(&'static str),
    #[error(
        "isolation.stateDir cannot be used, since hostrun does not know where this agent keeps its conversations: \
         have it keep them in a folder of sandbox.write"
    )]
    UnknownStore,
    #[error("sandbox.write cannot have {0:?} with access 'read', since it holds a folder that is then read-only")]
    WritesWorkspace(PathBuf),
    #[error("{role} leads through the link {link:?}, which a command could have made: give its real path")]
    PlantedLink { role: &'static str, link: PathBuf },
    #[error("the login {login} may not be meant for {endpoint}: {cure}")]
    Mismatch { login: String, endpoint: String, cure: String },
    #[error(
        "{0} names a login or its endpoint, and isolation takes neither from a workspace: \
         give the login that you mean in isolation.credentialFile or isolation.env, with its endpoint"
    )]
    ProjectLogin(String),
    #[error("{} may name a login or its endpoint, but {flaw}", file.display())]
    SettingsUnreadable { file: PathBuf, flaw: String },
    #[error("the credential {origin} cannot be read: {cause}")]
    CredentialUnreadable { origin: String, cause: io::Error },
    #[error("the credential {origin} is larger than {MAX_CREDENTIAL_BYTES} bytes")]
    CredentialOversized { origin: String },
    #[error("the credential {origin} is empty")]
    CredentialBlank { origin: String },
    #[error("the credential {origin} is not a JSON object")]
    CredentialMalformed { origin: String },
    #[error("{role} {path:?} cannot be resolved: {cause}")]
    Unresolved { role: &'static str, path: PathBuf, cause: io::Error },
    #[error("the path {path:?} cannot be written as a sandbox rule: it {flaw}")]
    NotLiteral { path: PathBuf, flaw: &'static str },
    #[error("{role} {path:?} is hidden from tools, but holds {needed} {needed_path:?}")]
    HidesNeeded { role: &'static str, path: PathBuf, needed: &'static str, needed_path: PathBuf },
    #[error("isolation.env cannot set {0}, which isolation sets itself")]
    ReservedVariable(&'static str),
    #[error("resume with isolation needs isolation.stateDir, the same folder as in the conversation's first run")]
    ResumeWithoutState,
    #[error("{0}")]
    SandboxMissing(String),
    #[error("the sandbox cannot start; it needs user namespaces, which containers often forbid: {0}")]
    SandboxFailed(String),
    #[error(
        "no temporary folder lies outside the workspace and the protected paths: set TMPDIR to one, with a short path"
    )]
    NoTemporaryFolder,
    #[error("{0:?} is not a folder that only this user can enter: remove it, or set TMPDIR")]
    ForeignFolder(PathBuf),
    #[error("cannot create {path:?}: {cause}")]
    Create { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Start(#[from] StartError),
}

impl IsolationError {
    pub fn settings(file: &Path, flaw: String) -> Self {
        Self::SettingsUnreadable { file: file.into(), flaw }
    }
}

impl Coded for IsolationError {
    fn code(&self) -> &'static str {
        match self {
            Self::NoLogin { .. }
            | Self::NoProviderKey { .. }
            | Self::Uncopyable { .. }
            | Self::NotOutside { .. }
            | Self::NeedsKey { .. }
            | Self::Mismatch { .. }
            | Self::ProjectLogin(_)
            | Self::SettingsUnreadable { .. }
            | Self::CredentialUnreadable { .. }
            | Self::CredentialOversized { .. }
            | Self::CredentialBlank { .. }
            | Self::CredentialMalformed { .. } => "BAD_CREDENTIAL",
            Self::Unresolved { .. }
            | Self::NotLiteral { .. }
            | Self::HidesNeeded { .. }
            | Self::WritesWorkspace(_)
            | Self::PlantedLink { .. }
            | Self::ReservedVariable(_)
            | Self::ResumeWithoutState => "INVALID_OPTION",
            Self::SandboxMissing(_)
            | Self::SandboxFailed(_)
            | Self::NoTemporaryFolder
            | Self::ForeignFolder(_)
            | Self::Create { .. } => "SANDBOX_UNAVAILABLE",
            Self::NoCredentialFile(_) | Self::UnknownStore => "UNSUPPORTED",
            Self::Start(error) => error.code(),
        }
    }
}
