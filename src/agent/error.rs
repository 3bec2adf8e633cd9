//! Why an agent could not be started or asked. How a run ended is never one of these.

use std::io;
use std::path::PathBuf;

use super::isolation::IsolationError;
use super::session::MAX_QUEUED_TURNS;
use crate::error::Coded;
use crate::events::{Agent, NotATranscript};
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
    #[error("option `resume` must be the sessionId of an earlier result, which for codex is a UUID")]
    NotAThreadId,
    #[error("cannot {action} {}: {source}", path.display())]
    File { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{what} is not a transcript: {cause}")]
    NotATranscript { what: String, cause: NotATranscript },
    #[error("{agent} did not open a session: {cause}")]
    Startup { agent: Agent, cause: String },
    #[error("the session has ended")]
    SessionClosed,
    #[error("{MAX_QUEUED_TURNS} turns are already waiting in this session")]
    TooManyTurns,
    #[error("the agent's supervisor ended without a result; this is a bug in hostrun")]
    NoResult,
}

impl Coded for AgentError {
    fn code(&self) -> &'static str {
        match self {
            Self::Start(error) => error.code(),
            Self::Isolation(error) => error.code(),
            Self::RepeatedArgument { .. } | Self::NotAThreadId => "INVALID_OPTION",
            Self::File { source, .. } => errno_code(source),
            Self::NotATranscript { .. } => "NOT_A_TRANSCRIPT",
            Self::Startup { .. } => "STARTUP",
            Self::SessionClosed => "CLOSED",
            Self::TooManyTurns => "TOO_MANY_TURNS",
            Self::NoResult => "INTERNAL",
        }
    }
}
