//! How a process ended, and what it used.

use std::time::Duration;

use super::signal::Signal;

/// The command's own end. Both fields are `None` if nobody saw it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub code: Option<i32>,
    pub signal: Option<Signal>,
}

impl Status {
    pub(crate) fn from_wait(status: i32) -> Self {
        Self {
            code: libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status)),
            signal: libc::WIFSIGNALED(status).then(|| Signal(libc::WTERMSIG(status))),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub user: Duration,
    pub system: Duration,
    pub max_rss_bytes: u64,
}
