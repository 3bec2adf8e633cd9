//! Ends a tree that something else started. It has no keeper, so only what the process table shows can be found.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::members::{FIRST_POLL, LAST_POLL, Members};
use crate::os::unix::sys;
use crate::process::Signal;

/// How long SIGKILL may take.
const KILL_LIMIT: Duration = Duration::from_secs(5);

/// A process, its descendants, and the group and session that it leads.
#[derive(Clone, Copy, Debug)]
pub struct ForeignTree {
    leader: i32,
    /// `None` if only its followers were left when it was found.
    started: Option<u64>,
}

impl ForeignTree {
    /// `None` for a tree that the host is part of.
    pub fn find(leader: i32) -> Option<Self> {
        let host = sys::describe_process(sys::own_pid())?;
        let mut lineage = std::iter::successors(Some(host), |process| sys::describe_process(process.parent));
        let holds_host = lineage.any(|process| process.pid == leader || process.session == leader);
        let started = sys::start_time(leader);
        (leader > 1 && !holds_host).then_some(Self { leader, started })
    }

    /// `None` unless `leader` is the host's own child. A pid that a test double made up is somebody else's.
    pub fn find_child(leader: i32) -> Option<Self> {
        let child = sys::describe_process(leader).filter(|child| child.parent == sys::own_pid())?;
        Some(Self { leader, started: Some(child.started) })
    }

    /// Sends `signal`, and SIGKILL after `grace`. Returns as soon as the tree is gone, and says whether it is.
    pub async fn end(self, signal: Signal, grace: Duration) -> bool {
        // A pid is not given out again while a group or session has it, so in that case nothing is left.
        if self.is_reused() {
            return true;
        }
        let mut members = Members::new(self.leader, u64::MAX).with_leader(self.started.unwrap_or_default());
        let kill_at = Instant::now() + grace;
        members.end(&[signal, Signal::CONTINUE], None);

        let mut interval = FIRST_POLL;
        while !members.living(None).is_empty() {
            if kill_at + KILL_LIMIT <= Instant::now() {
                return false;
            }
            if kill_at <= Instant::now() {
                members.end(&[Signal::KILL], None);
            }
            sleep(interval).await;
            interval = LAST_POLL.min(interval * 2);
        }
        // The table does not show groups, and one that is no session may have members that lost their parent.
        if !self.is_reused() {
            sys::signal_group(self.leader, Signal::KILL);
        }
        true
    }

    fn is_reused(self) -> bool {
        sys::describe_process(self.leader).is_some_and(|now| Some(now.started) != self.started)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_tree_that_holds_the_host_is_found() {
        for pid in [-1, 0, 1, sys::own_pid(), sys::describe_process(sys::own_pid()).unwrap().parent] {
            assert!(ForeignTree::find(pid).is_none() && ForeignTree::find_child(pid).is_none(), "{pid}");
        }
    }
}
