//! How a run ended.

use std::fmt;
use std::time::Duration;

use super::Containment;
use crate::os::{Resources, Status};
use crate::sandbox::Report;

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
    Memory,
    Processes,
}

/// The limit of a quota that was passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excess {
    Memory(u64),
    Processes(usize),
}

impl Excess {
    pub fn reason(self) -> Reason {
        match self {
            Self::Memory(_) => Reason::Memory,
            Self::Processes(_) => Reason::Processes,
        }
    }
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory(limit) => write!(f, "more memory than maxMemoryBytes ({limit})"),
            Self::Processes(limit) => write!(f, "more processes than maxProcesses ({limit})"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    pub reason: Reason,
    pub status: Status,
    pub pid: i32,
    /// From the start until the tree was gone.
    pub duration: Duration,
    pub resources: Resources,
    pub cleanup: Cleanup,
    pub sandbox: Option<Report>,
    /// False if the drain ran out with a pipe still held.
    pub drained: bool,
}

impl Exit {
    pub fn ok(&self) -> bool {
        self.reason == Reason::Exited && self.status.code == Some(0)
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
    pub(super) fn unconfirmed(containment: Containment, killed: u32) -> Self {
        Self { containment, cgroup: false, emptied: false, confirmed: false, killed }
    }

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
