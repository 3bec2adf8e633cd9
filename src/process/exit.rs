//! How a run ended.

use std::time::Duration;

use super::protocol::Usage;
use super::{Containment, Signal};

/// The first cause of a run's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Exited,
    Signaled,
    Timeout,
    Idle,
    Aborted,
    Stopped,
    Overflow,
}

/// The command's own end. Both fields are `None` if nobody saw it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub code: Option<i32>,
    pub signal: Option<Signal>,
}

impl Status {
    pub(super) fn from_wait(status: i32) -> Self {
        Self {
            code: libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status)),
            signal: libc::WIFSIGNALED(status).then(|| Signal(libc::WTERMSIG(status))),
        }
    }

    pub(super) fn reason(self) -> Reason {
        if self.code.is_some() { Reason::Exited } else { Reason::Signaled }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub reason: Reason,
    pub status: Status,
    pub pid: i32,
    /// From the start until the tree was gone.
    pub duration: Duration,
    pub resources: Resources,
    pub cleanup: Cleanup,
    /// False if the drain ran out with a pipe still held.
    pub drained: bool,
}

impl Exit {
    pub fn ok(&self) -> bool {
        self.reason == Reason::Exited && self.status.code == Some(0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub user: Duration,
    pub system: Duration,
    pub max_rss_bytes: u64,
}

impl From<Usage> for Resources {
    fn from(usage: Usage) -> Self {
        Self {
            user: Duration::from_micros(usage.user_micros.unsigned_abs()),
            system: Duration::from_micros(usage.system_micros.unsigned_abs()),
            max_rss_bytes: usage.max_rss_bytes.unsigned_abs(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cleanup {
    pub containment: Containment,
    pub cgroup: bool,
    /// Every member that could be found has ended.
    pub emptied: bool,
    /// It is emptied, and no member can have escaped.
    pub confirmed: bool,
    /// How many processes besides the command had to be ended.
    pub killed: u32,
}

impl Cleanup {
    /// All that the containment could hold is gone. A process group is never confirmed, but a survivor in it is seen.
    pub fn is_thorough(self) -> bool {
        self.confirmed || (self.emptied && self.containment == Containment::ProcessGroup)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_survivor_or_a_lost_keeper_is_no_thorough_cleanup() {
        let unconfirmed =
            |containment, emptied| Cleanup { containment, cgroup: false, emptied, confirmed: false, killed: 0 };
        assert!(unconfirmed(Containment::ProcessGroup, true).is_thorough());
        assert!(!unconfirmed(Containment::ProcessGroup, false).is_thorough());
        assert!(!unconfirmed(Containment::Subreaper, true).is_thorough());
    }
}
