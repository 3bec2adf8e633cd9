//! Finds and signals the keeper's descendants, through /proc.
//!
//! A member is stopped before its children are listed, so it cannot fork behind the walk. A pid is signalled only
//! through its open /proc folder, after that has shown the expected parent or start time, so never after reuse.

use core::ffi::CStr;

use crate::sys::{self, Fd, SIGSTOP};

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
            tree.add_children_of(&keeper, visited);
        }
        if visited == tree.len {
            break;
        }
        while visited < tree.len {
            if let Some(member) = tree.members[visited].reopen() {
                tree.add_children_of(&member, 0);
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
    /// The low bits of the start time, in clock ticks.
    started: u32,
    living: bool,
}

impl Frozen {
    /// Children go first: a shell that woke before them would see its jobs as stopped.
    pub fn signal(&self, signals: &[i32]) {
        for process in self.members().rev().filter_map(|member| member.reopen()) {
            for signal in signals {
                process.signal(*signal);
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

    /// Stops and adds each child of `parent` that is not among the first `known` members.
    fn add_children_of(&mut self, parent: &Process, known: usize) {
        parent.each_child(&mut |pid| {
            if self.len == MAX_MEMBERS || self.members().take(known).any(|member| member.pid == pid) {
                return;
            }
            if let Some(child) = Process::open(pid).filter(|child| child.parent == parent.pid) {
                child.signal(SIGSTOP);
                self.members[self.len] = Member { pid, started: child.started, living: child.state != b'Z' };
                self.len += 1;
            }
        });
    }
}

impl Member {
    fn reopen(self) -> Option<Process> {
        Process::open(self.pid).filter(|process| process.started == self.started)
    }
}

struct Process {
    folder: Fd,
    pid: i32,
    parent: i32,
    state: u8,
    started: u32,
}

impl Process {
    fn open(pid: i32) -> Option<Self> {
        let mut path = [0; 24];
        let folder = Fd::open_folder(proc_path(pid, &mut path)?).ok()?;
        let mut stat = [0; 1024];
        let length = folder.open(c"stat").ok()?.read(&mut stat).ok()?;
        // The process's name comes before the last parenthesis, and may hold anything.
        let mut fields = stat.get(..length)?.rsplit(|byte| *byte == b')').next()?.split(|byte| *byte == b' ');
        let state = *fields.nth(1)?.first()?;
        let parent = decimal(fields.next()?)?.try_into().ok()?;
        let started = (decimal(fields.nth(17)?)? & 0xffff_ffff).try_into().ok()?;
        Some(Self { folder, pid, parent, state, started })
    }

    fn signal(&self, signal: i32) {
        // Before Linux 5.1, and under some seccomp filters, the start time that was just checked is the only pin.
        if self.folder.signal_process(signal).is_err_and(|errno| errno != sys::ESRCH) {
            sys::signal_pid(self.pid, signal);
        }
    }

    /// Each thread has its own list of children.
    fn each_child(&self, visit: &mut dyn FnMut(i32)) {
        let Ok(threads) = self.folder.open(c"task") else { return };
        threads.each_subfolder(&mut |thread| {
            let Ok(children) = threads.open(thread).and_then(|thread| thread.open(c"children")) else { return };
            let mut pid = 0;
            let mut text = [0; 4096];
            while let Ok(length @ 1..) = children.read(&mut text) {
                for byte in text.iter().take(length) {
                    match byte {
                        b'0'..=b'9' => pid = pid * 10 + i32::from(byte - b'0'),
                        _ => visit(core::mem::take(&mut pid)),
                    }
                }
            }
        });
    }
}

fn proc_path(pid: i32, buffer: &mut [u8; 24]) -> Option<&CStr> {
    const PREFIX: &[u8] = b"/proc/";
    let digits = pid.checked_ilog10()? as usize + 1;
    buffer[..PREFIX.len()].copy_from_slice(PREFIX);
    let mut rest = pid;
    for place in buffer[PREFIX.len()..].iter_mut().take(digits).rev() {
        *place = b'0' + u8::try_from(rest % 10).ok()?;
        rest /= 10;
    }
    CStr::from_bytes_until_nul(buffer).ok()
}

fn decimal(digits: &[u8]) -> Option<i64> {
    digits.first()?;
    digits
        .iter()
        .try_fold(0_i64, |number, digit| number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into()))
}
