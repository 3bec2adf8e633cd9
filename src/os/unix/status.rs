//! Reads a wait status.

use super::signal::Signal;
use crate::os::Status;

impl Status {
    pub(crate) fn from_wait(status: i32) -> Self {
        Self {
            code: libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status)),
            signal: libc::WIFSIGNALED(status).then(|| Signal(libc::WTERMSIG(status))),
        }
    }
}
