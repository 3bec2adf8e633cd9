//! Where a tree's members are to be found, for a reader on another thread.

use std::collections::HashSet;
use std::path::PathBuf;

use super::cgroup;
use super::members::Members;
use crate::os::unix::sys::{self, Listed};
use crate::process::Signal;

pub(in crate::process) struct Whereabouts(Place);

enum Place {
    BelowKeepers { outermost: i32, keepers: usize },
    Session { members: Members, cgroup: Option<PathBuf> },
}

impl Whereabouts {
    /// The descendants of a chain of so many `keepers`, each the only child of the one before. No keeper is a member.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has keepers"))]
    pub(super) fn below_keepers(outermost: i32, keepers: usize) -> Self {
        Self(Place::BelowKeepers { outermost, keepers })
    }

    /// The session of `leader`, the members of `cgroup`, and the descendants of both.
    pub(super) fn session(leader: i32, cgroup: Option<PathBuf>) -> Self {
        Self(Place::Session { members: Members::new(leader, u64::MAX), cgroup })
    }

    /// The living members, and the dead ones that a member has yet to reap, since those still take up a pid.
    /// The search may end once it has found `enough`.
    pub fn members(&mut self, enough: usize) -> Vec<Listed> {
        let mut found = match &mut self.0 {
            Place::BelowKeepers { outermost, keepers } => descendants(*outermost, *keepers, enough),
            Place::Session { members, cgroup } => {
                members.with_zombies(cgroup.as_deref().map(cgroup::members_of).unwrap_or_default())
            }
        };
        let pids: HashSet<_> = found.iter().map(|member| member.pid).collect();
        found.retain(|member| member.living || pids.contains(&member.parent));
        found
    }
}

/// Suspends the process groups of members that were just found, and whose tree is about to be killed.
///
/// One signal reaches a whole group, and no fork slips past it. A fork bomb outruns a walk from process to process.
/// A group lies within one session, and every member's session was made within the tree, so it holds no stranger.
pub(in crate::process) fn suspend_groups(members: &[Listed]) {
    let (mut suspended, own_session) = (HashSet::new(), sys::session_of(sys::own_pid()));
    for member in members.iter().filter(|member| member.session > 1 && Some(member.session) != own_session) {
        if let Some(group) = sys::group_of(member.pid).filter(|group| !suspended.contains(group))
            && sys::start_time(member.pid) == Some(member.started)
        {
            sys::signal_group(group, Signal::STOP);
            suspended.insert(group);
        }
    }
}

fn descendants(outermost: i32, keepers: usize, enough: usize) -> Vec<Listed> {
    let mut parents = vec![outermost];
    for _ in 1..keepers {
        parents = parents.into_iter().flat_map(children).map(|keeper| keeper.pid).collect();
    }
    // A sandbox's keeper forks for each connection. The command has left its session, and none can return to it.
    let helpers: Vec<_> =
        parents.iter().filter(|_| keepers > 1).filter_map(|keeper| sys::session_of(*keeper)).collect();
    let (mut found, mut seen, mut living) = (Vec::new(), HashSet::new(), 0);
    while let Some(parent) = parents.pop() {
        for child in children(parent).filter(|child| !helpers.contains(&child.session) && seen.insert(child.pid)) {
            found.push(child);
            parents.extend(child.living.then_some(child.pid));
            living += usize::from(child.living);
            if living >= enough {
                return found;
            }
        }
    }
    found
}

fn children(parent: i32) -> impl Iterator<Item = Listed> {
    let likely = sys::possible_children(parent).into_iter().filter_map(sys::describe_process);
    likely.filter(move |child| child.parent == parent)
}
