//! Why a command did not get the sandbox that it asked for, and so did not run.

use std::io;
use std::path::PathBuf;

use crate::error::Coded;
use crate::os::{describe, errno_code};

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    /// With each backend's cause and cure.
    #[error("no sandbox can be made here. {0}")]
    Unavailable(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{option} has {path:?}, which cannot be used: {}", describe(.source))]
    Path { option: &'static str, path: PathBuf, source: io::Error },
    #[error("the sandbox could not {action}: {}", describe(.source))]
    System { action: String, source: io::Error },
}

impl SandboxError {
    pub(super) fn system<E: Into<io::Error>>(action: &str) -> impl FnOnce(E) -> Self {
        move |source| Self::System { action: action.to_owned(), source: source.into() }
    }
}

impl Coded for SandboxError {
    fn code(&self) -> &'static str {
        match self {
            Self::Unavailable(_) => "SANDBOX_UNAVAILABLE",
            Self::Invalid(_) => "INVALID_OPTION",
            Self::Path { source, .. } | Self::System { source, .. } => errno_code(source),
        }
    }
}
