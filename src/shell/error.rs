//! Why a shell could not run a line.

use std::io;
use std::path::PathBuf;

use super::Notice;
use crate::error::Coded;
use crate::os::errno_code;
use crate::process::StartError;

#[derive(Debug, thiserror::Error)]
pub enum ShellError {
    #[error(transparent)]
    Start(#[from] StartError),
    #[error("the shell is closed")]
    Closed,
    #[error("{max_jobs} jobs are running, which is all that maxJobs allows; stop one first")]
    TooManyJobs { max_jobs: usize },
    #[error("{0}")]
    DirectoryLost(Notice),
    #[error("{program:?} does not report its state as a POSIX shell would; use dash, bash or zsh")]
    NotAShell { program: PathBuf },
    #[error("could not make the pipe for the shell's state in {folder:?}: {source}")]
    NoChannel { folder: PathBuf, source: io::Error },
    #[error(
        "the shell's private folder {folder:?} was deleted, and its sandbox cannot be given another; open a new shell"
    )]
    FolderLost { folder: PathBuf },
}

impl Coded for ShellError {
    fn code(&self) -> &'static str {
        match self {
            Self::Start(error) => error.code(),
            Self::Closed => "CLOSED",
            Self::TooManyJobs { .. } => "TOO_MANY_JOBS",
            Self::DirectoryLost(_) => "BAD_CWD",
            Self::NotAShell { .. } => "UNSUPPORTED",
            Self::NoChannel { source, .. } => errno_code(source),
            Self::FolderLost { .. } => "SANDBOX_UNAVAILABLE",
        }
    }
}
