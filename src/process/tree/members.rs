//! Finds a tree from outside, through the process table: by session, by ancestry and by cgroup.

use std::collections::HashSet;
use std::time::Duration;

use super::cgroup::Leaf;
use crate::os::unix::sys::{self, Listed, own_pid, session_of};
use crate::process::Signal;

/// A member may fork between the listing and its SIGSTOP, so the listing is repeated, at most this often.
const MAX_PASSES: usize = 16;

/// Members are not our children, so their end is polled for, at intervals that double between these.
pub(super) const FIRST_POLL: Duration = Duration::from_millis(1);
pub(super) const LAST_POLL: Duration = Duration::from_millis(100);

pub(super) struct Members {
    /// The command's pid, which is also its session's id.
    leader: i32,
    /// A process that started after this is not ours by its session alone: the id may have been reused by then.
    session_valid_until: u64,
    /// Pids and start times. A member stays one after it has lost its parent and left the session.
    known: HashSet<(i32, u64)>,
    signaled: HashSet<(i32, u64)>,
}

impl Members {
    pub fn new(leader: i32, session_valid_until: u64) -> Self {
        Self { leader, session_valid_until, known: HashSet::new(), signaled: HashSet::new() }
    }

    /// Counts the leader in, whether or not it leads a session.
    pub fn with_leader(mut self, started: u64) -> Self {
        self.known.insert((self.leader, started));
        self
    }

    /// The members that are alive, ancestors first.
    pub fn living(&mut self, leaf: Option<&Leaf>) -> Vec<Listed> {
        let mut members = self.with_zombies(leaf.map(Leaf::members).unwrap_or_default());
        members.retain(|member| member.living);
        members
    }

    /// As `living`, with those that have ended and are not yet reaped.
    pub fn with_zombies(&mut self, in_leaf: Vec<i32>) -> Vec<Listed> {
        // Whatever went wrong before, the system's session (0 or 1) and the host's are never a tree of ours.
        if self.leader <= 1 || [Some(own_pid()), session_of(own_pid())].contains(&Some(self.leader)) {
            return Vec::new();
        }
        let in_leaf = in_leaf.into_iter().filter_map(sys::describe_process);
        let known = self
            .known
            .iter()
            .filter_map(|(pid, started)| sys::describe_process(*pid).filter(|now| now.started == *started));
        let mut found = HashSet::new();
        let mut members: Vec<_> =
            self.in_session().chain(in_leaf).chain(known).filter(|member| found.insert(member.pid)).collect();
        let mut visited = 0;
        while let Some(parent) = members.get(visited).map(|member| member.pid) {
            let children = sys::possible_children(parent).into_iter().filter_map(sys::describe_process);
            members.extend(children.filter(|child| child.parent == parent && found.insert(child.pid)));
            visited += 1;
        }
        members.sort_by_key(|member| (member.started, member.pid));
        self.known = members.iter().filter(|member| member.living).map(|member| (member.pid, member.started)).collect();
        members
    }

    /// Stops every member, so that none can fork or lose its parent unseen, and returns them.
    pub fn freeze(&mut self, leaf: Option<&Leaf>) -> Vec<Listed> {
        let mut frozen = HashSet::new();
        let mut members = Vec::new();
        for _ in 0..MAX_PASSES {
            members = self.living(leaf);
            let fresh: Vec<_> = members.iter().filter(|member| frozen.insert(member.pid)).collect();
            if fresh.is_empty() {
                break;
            }
            for member in fresh {
                send(member, &[Signal::STOP]);
            }
        }
        members
    }

    /// Sends the signals that are meant to end the tree. Returns whether any member was alive.
    pub fn end(&mut self, signals: &[Signal], leaf: Option<&Leaf>) -> bool {
        let members = self.freeze(leaf);
        let others = members.iter().filter(|member| member.pid != self.leader);
        self.signaled.extend(others.map(|member| (member.pid, member.started)));
        members.iter().rev().for_each(|member| send(member, signals));
        if let (Some(leaf), [Signal::KILL]) = (leaf, signals) {
            leaf.kill();
        }
        !members.is_empty()
    }

    /// Children go first: a shell that woke before them would see its jobs as stopped.
    pub fn resume(&mut self, leaf: Option<&Leaf>) {
        self.living(leaf).iter().rev().for_each(|member| send(member, &[Signal::CONTINUE]));
    }

    pub fn killed(&self) -> u32 {
        self.signaled.len().try_into().unwrap_or(u32::MAX)
    }

    /// Asking for a process's session costs a hundredth of describing it, so that comes first.
    fn in_session(&self) -> impl Iterator<Item = Listed> {
        let likely = sys::list_pids().into_iter().filter(|pid| session_of(*pid) == Some(self.leader));
        likely
            .filter_map(sys::describe_process)
            .filter(|process| process.session == self.leader && process.started <= self.session_valid_until)
    }
}

fn send(member: &Listed, signals: &[Signal]) {
    if sys::describe_process(member.pid).is_some_and(|now| now.started == member.started) {
        for signal in signals {
            match *signal {
                Signal::STOP | Signal::CONTINUE | Signal::KILL => sys::signal_process(member.pid, *signal),
                catchable => sys::signal_stopped(member.pid, catchable),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_the_system_nor_the_host_is_ever_a_tree() {
        for leader in [-1, 0, 1, own_pid(), session_of(own_pid()).unwrap()] {
            let started = sys::describe_process(leader).map_or(0, |process| process.started);
            assert!(Members::new(leader, u64::MAX).with_leader(started).living(None).is_empty(), "{leader}");
        }
    }
}
