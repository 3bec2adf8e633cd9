//! Why an agent could not be started or asked. How a run ended is never one of these.

use std::io;
use std::path::PathBuf;

use super::isolation::IsolationError;
use super::options::Access;
use crate::error::Coded;
use crate::os::errno_code;
use crate::process::StartError;

#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Isolation(#[from] IsolationError),
    #[error("option `args` must not set {name}, which hostrun controls for {purpose}")]
    RepeatedArgument { name: String, purpose: &'static str },
    #[error("{0}")]
    InvalidOption(&'static str),
    #[error("{0}")]
    Unsupported(String),
    #[error("option `tools` cannot have {name}: {cause}")]
    BadTool { name: String, cause: &'static str },
    #[error("there is no running turn to steer")]
    NoTurn,
    #[error("cannot {action} {}: {source}", path.display())]
    File { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{what} is not a transcript: {cause}")]
    NotATranscript { what: String, cause: String },
    #[error("{agent} did not open a session: {cause}")]
    Startup { agent: &'static str, cause: String },
    #[error("the session has ended")]
    SessionClosed,
    #[error("{0} turns are already waiting in this session")]
    TooManyTurns(usize),
    #[error("the agent's supervisor ended without a result; this is a bug in hostrun")]
    NoResult,
}

impl AgentError {
    pub(super) fn access_on_windows(agent: &str, access: Access, instead: &str) -> Self {
        let level = access.name();
        Self::Unsupported(format!(
            "`access` '{level}' cannot be kept for {agent} on Windows. Use {instead}, or run hostrun under WSL 2"
        ))
    }
}

impl Coded for AgentError {
    fn code(&self) -> &'static str {
        match self {
            Self::Start(error) => error.code(),
            Self::Isolation(error) => error.code(),
            Self::RepeatedArgument { .. } | Self::InvalidOption(_) | Self::BadTool { .. } => "INVALID_OPTION",
            Self::Unsupported(_) => "UNSUPPORTED",
            Self::NoTurn => "NO_TURN",
            Self::File { source, .. } => errno_code(source),
            Self::NotATranscript { .. } => "NOT_A_TRANSCRIPT",
            Self::Startup { .. } => "STARTUP",
            Self::SessionClosed => "CLOSED",
            Self::TooManyTurns(_) => "TOO_MANY_TURNS",
            Self::NoResult => "INTERNAL",
        }
    }
}
