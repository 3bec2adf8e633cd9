//! Ends a tree that something else started. It is in no job of ours, so only the descendants of living members are found.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{FIRST_POLL, LAST_POLL};
use crate::os::windows::sys::{self, Process};
use crate::process::Signal;

/// How long a termination may take.
const KILL_LIMIT: Duration = Duration::from_secs(5);

/// A process and its descendants.
#[derive(Clone, Copy, Debug)]
pub struct ForeignTree {
    leader: i32,
    started: u64,
}

impl ForeignTree {
    /// `None` for a tree that the host is part of.
    pub fn find(leader: i32) -> Option<Self> {
        let (tree, parents) = (Self { leader, started: sys::start_time(leader)? }, sys::parents()?);
        let parent_of = |child: &i32| parents.iter().find(|(pid, _)| pid == child).map(|(_, parent)| *parent);
        // Pids that were given out again can make a circle.
        let mut lineage = std::iter::successors(Some(own_pid()), parent_of).take(parents.len());
        let holds_host = tree.started <= sys::start_time(own_pid())? && lineage.any(|pid| pid == leader);
        (!holds_host).then_some(tree)
    }

    /// `None` unless `leader` is the host's own child. A pid that a test double made up is somebody else's.
    pub fn find_child(leader: i32) -> Option<Self> {
        let started = sys::start_time(leader)?;
        let is_child = sys::parents()?.contains(&(leader, own_pid())) && sys::start_time(own_pid())? <= started;
        is_child.then_some(Self { leader, started })
    }

    /// Nothing can ask a process to end, so there is no grace. Returns as soon as the tree is gone, and says whether it is.
    pub async fn end(self, _: Signal, _: Duration) -> bool {
        let leader = Process::open_to_terminate(self.leader).filter(|it| it.started() == Some(self.started));
        let mut members = Vec::from_iter(leader);
        let (give_up_at, mut interval) = (Instant::now() + KILL_LIMIT, FIRST_POLL);
        loop {
            // Only those that had ended before the search can have no child that it missed.
            let (known, had_ended) = (members.len(), members.iter().all(Process::has_ended));
            add_descendants(&mut members);
            if had_ended && members.len() == known {
                return true;
            }
            members.iter().for_each(Process::terminate);
            if give_up_at <= Instant::now() {
                return false;
            }
            sleep(interval).await;
            interval = LAST_POLL.min(interval * 2);
        }
    }
}

fn own_pid() -> i32 {
    std::process::id().cast_signed()
}

/// A process that is older than its parent is the child of an earlier holder of that pid.
fn add_descendants(members: &mut Vec<Process>) {
    let (known, listed) = (members.len(), sys::parents().unwrap_or_default());
    let mut next = 0;
    while let Some((parent, Some(born))) = members.get(next).map(|member| (member.pid(), member.started())) {
        for &(pid, _) in listed.iter().filter(|(pid, its_parent)| *its_parent == parent && *pid != own_pid()) {
            if members.iter().all(|member| member.pid() != pid) {
                members.extend(Process::open_to_terminate(pid).filter(|child| child.started() >= Some(born)));
            }
        }
        next += 1;
    }
    // A pid could have changed hands between the listing and the opening. Now that each is held, none can.
    if members.len() > known {
        let (relisted, found) = (sys::parents().unwrap_or_default(), members.split_off(known));
        let is_unchanged = |pid| listed.iter().any(|entry| entry.0 == pid && relisted.contains(entry));
        members.extend(found.into_iter().filter(|member| is_unchanged(member.pid())));
    }
}
