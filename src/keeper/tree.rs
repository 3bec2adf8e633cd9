//! Finds and signals the keeper's descendants, through /proc.
//!
//! A member is stopped before its children are listed, so it cannot fork behind the walk. A pid is signalled only
//! through its open /proc folder, after that has shown the expected parent or start time, so never after reuse.
//! The keeper's own children need no folder, which `hidepid` can withhold: their pids last until it reaps them.

use crate::process::Process;
use crate::sys::{self, SIGCONT, SIGSTOP};

/// A larger tree is still ended: the rest is met by later rounds of SIGKILL.
const MAX_MEMBERS: usize = 16_384;

/// A member that exits during a walk leaves its children to the keeper, so the keeper's are listed again.
const MAX_PASSES: usize = 64;

/// SIGSTOP takes effect when its target next runs, which one in an uninterruptible wait may not do for long.
const STANDSTILL_LIMIT_MS: i64 = 1000;

/// Stops every member of the tree, and hands them to `act`.
#[inline(never)] // The table's pages are touched only by runs that need a walk.
#[expect(clippy::large_stack_arrays, reason = "there is no heap")]
pub fn freeze(act: impl FnOnce(&Frozen)) {
    let mut tree = Frozen { members: [Member::default(); MAX_MEMBERS], len: 0 };
    let mut visited = 0;
    for _ in 0..MAX_PASSES {
        if let Some(keeper) = Process::open(sys::own_pid()) {
            tree.add_children_of(&keeper, None, visited);
        }
        if visited == tree.len {
            break;
        }
        while visited < tree.len {
            if let Some(member) = tree.members[visited].reopen() {
                tree.add_children_of(&member, Some(tree.members[visited]), 0);
            }
            visited += 1;
        }
    }
    act(&tree);
}

/// Parents come before their children.
pub struct Frozen {
    members: [Member; MAX_MEMBERS],
    len: usize,
}

#[derive(Clone, Copy, Default)]
struct Member {
    pid: i32,
    started: u32,
    living: bool,
    is_own_child: bool,
    /// It is the guard of a private folder, or works for one.
    is_guard: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guards {
    /// They are only woken.
    Spared,
    Included,
}

impl Frozen {
    /// Children go first: a shell that woke before them would see its jobs as stopped.
    pub fn signal(&self, signals: &[i32], guards: Guards) {
        for member in self.members().rev() {
            let process = member.reopen();
            for signal in if member.is_guard && guards == Guards::Spared { &[SIGCONT] } else { signals } {
                match &process {
                    Some(process) => process.signal_stopped(*signal),
                    None if member.is_own_child => sys::signal_pid(member.pid, *signal),
                    None => {}
                }
            }
        }
    }

    pub fn count_living_except(&self, command: i32) -> i32 {
        self.members().map(|member| i32::from(member.living && member.pid != command)).sum()
    }

    pub fn await_standstill(&self) {
        let deadline_ms = sys::now_ms() + STANDSTILL_LIMIT_MS;
        for member in self.members() {
            while member.reopen().is_some_and(|process| matches!(process.state, b'R' | b'S' | b'D'))
                && sys::now_ms() < deadline_ms
            {
                sys::wait_readable([], Some(1));
            }
        }
    }

    fn members(&self) -> impl DoubleEndedIterator<Item = &Member> {
        self.members.iter().take(self.len)
    }

    /// Stops and adds each child of `parent` that is not among the first `known` members. The keeper is no `member`.
    fn add_children_of(&mut self, parent: &Process, member: Option<Member>, known: usize) {
        let (is_own_child, for_guard) = (member.is_none(), member.is_some_and(|member| member.is_guard));
        parent.each_child(&mut |pid| {
            if self.len == MAX_MEMBERS || self.members().take(known).any(|member| member.pid == pid) {
                return;
            }
            self.members[self.len] = match Process::open(pid) {
                Some(child) if child.parent == parent.pid && !child.is_thread() => {
                    child.signal(SIGSTOP);
                    let is_guard = for_guard || child.is_guard();
                    Member { pid, started: child.started, living: child.state != b'Z', is_own_child, is_guard }
                }
                None if is_own_child && sys::signal_first_thread(pid, 0) != Err(sys::ESRCH) => {
                    sys::signal_pid(pid, SIGSTOP);
                    Member { pid, living: true, is_own_child, ..Member::default() }
                }
                _ => return,
            };
            self.len += 1;
        });
    }
}

impl Member {
    fn reopen(self) -> Option<Process> {
        Process::open(self.pid).filter(|process| process.started == self.started)
    }
}
