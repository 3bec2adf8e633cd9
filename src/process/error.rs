//! Why a command could not start. No message holds the contents of an argument or a variable.

use std::io;
use std::path::PathBuf;

use crate::error::Coded;
use crate::os::{PATH_WHEN_UNSET, describe, errno, errno_code};
use crate::sandbox::SandboxError;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("command {program:?} was not found{}", if *.searched { " on PATH" } else { "" })]
    NotFound { program: PathBuf, searched: bool },
    #[error(
        "command {program:?} was not found on PATH: env has no PATH, so only {PATH_WHEN_UNSET} was searched. \
         To add variables to the host's, use extraEnv"
    )]
    NoPath { program: PathBuf },
    #[error("command {program:?} cannot be executed: {}", describe(.source))]
    NotExecutable { program: PathBuf, source: io::Error },
    #[error("command {program:?} exists, but its interpreter{} does not", named(.interpreter.as_deref()))]
    BadInterpreter { program: PathBuf, interpreter: Option<String> },
    #[error("command {program:?} or its interpreter is not visible in the sandbox: add its folder to sandbox.read")]
    OutOfSight { program: PathBuf },
    #[error("the working directory {path:?} cannot be entered: {}", describe(.source))]
    BadCwd { path: PathBuf, source: io::Error },
    #[error(
        "the arguments and environment of {program:?} are too large to execute: {total_bytes} bytes, \
         of which {largest} has {largest_bytes}; pass large text on stdin or in a file"
    )]
    TooBig { program: PathBuf, total_bytes: usize, largest: String, largest_bytes: usize },
    #[error("the command cannot run as the user and groups that the host had at the call: it has changed them since")]
    UserChanged { source: io::Error },
    #[error("the command cannot be given that uid and gid: {}", describe(.source))]
    BadAccount { source: io::Error },
    #[error("uid and gid cannot be other than the host's: {why}")]
    NoAccount { why: &'static str },
    #[error("{what} must not contain a NUL character")]
    HasNul { what: String },
    #[error("{what} cannot be passed on as text: {why}")]
    NotText { what: String, why: &'static str },
    #[error("{what} is not supported on Windows: run the program under WSL 2 for that")]
    NeedsUnix { what: &'static str },
    #[error("containment 'job' needs Windows")]
    NoJobs,
    #[error("containment 'subreaper' is not available here: {why}")]
    NoKeeper { why: String },
    #[error("maxMemoryBytes and maxProcesses cannot be kept here: the host cannot read its own process table")]
    NoProcessTable,
    #[error("a cgroup is required, but {why}")]
    NoCgroup { why: String },
    #[error("could not make a private folder in {parent:?}: {}", describe(.source))]
    NoFolder { parent: PathBuf, source: io::Error },
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("could not {action}: {}", describe(.source))]
    System { action: &'static str, source: io::Error },
}

impl StartError {
    pub(super) fn system<E: Into<io::Error>>(action: &'static str) -> impl FnOnce(E) -> Self {
        move |source| Self::System { action, source: source.into() }
    }

    /// The error number that a plain `exec` would have given.
    pub fn errno(&self) -> i32 {
        match self {
            Self::NotFound { .. } | Self::NoPath { .. } | Self::BadInterpreter { .. } | Self::OutOfSight { .. } => {
                errno::ENOENT
            }
            Self::NotExecutable { source, .. }
            | Self::BadCwd { source, .. }
            | Self::UserChanged { source }
            | Self::BadAccount { source }
            | Self::NoFolder { source, .. }
            | Self::System { source, .. } => source.raw_os_error().unwrap_or(errno::EIO),
            Self::TooBig { .. } => errno::E2BIG,
            Self::HasNul { .. } | Self::NotText { .. } => errno::EINVAL,
            Self::NeedsUnix { .. }
            | Self::NoJobs
            | Self::NoKeeper { .. }
            | Self::NoCgroup { .. }
            | Self::NoAccount { .. }
            | Self::NoProcessTable
            | Self::Sandbox(_) => errno::ENOTSUP,
        }
    }
}

impl Coded for StartError {
    fn code(&self) -> &'static str {
        match self {
            Self::BadInterpreter { .. } => "BAD_INTERPRETER",
            Self::BadCwd { .. } => "BAD_CWD",
            Self::HasNul { .. } | Self::NotText { .. } => "INVALID_OPTION",
            Self::TooBig { .. } => "E2BIG",
            Self::NeedsUnix { .. }
            | Self::NoJobs
            | Self::NoKeeper { .. }
            | Self::NoCgroup { .. }
            | Self::NoAccount { .. }
            | Self::NoProcessTable => "UNSUPPORTED",
            Self::Sandbox(error) => error.code(),
            _ => errno_code(&io::Error::from_raw_os_error(self.errno())),
        }
    }
}

/// Refuses, on Windows, a feature that is built on what only Unix has.
pub fn require_unix(what: &'static str) -> Result<(), StartError> {
    if cfg!(unix) { Ok(()) } else { Err(StartError::NeedsUnix { what }) }
}

fn named(interpreter: Option<&str>) -> String {
    interpreter.map(|name| format!(" {name:?}")).unwrap_or_default()
}
