//! Reads the keeper's arguments and starts the command.

use core::ffi::CStr;

use crate::cgroup;
use crate::protocol::{Report, Step};
use crate::sys::{self, Errno, Fd, Startup};

/// `hostrun-keeper GRACE_MS COMMAND_FDS ALL_FDS CGROUP PROGRAM ARGV0 ARGS…`, in the command's directory and environment.
///
/// The first `COMMAND_FDS` descriptors are the command's, and the next is the lifeline. The rest, up to `ALL_FDS`,
/// are only held open until the tree is gone. `CGROUP` is a leaf's folder, or empty.
pub struct Invocation<'a> {
    pub grace_ms: i64,
    pub command_fds: i32,
    pub all_fds: i32,
    pub cgroup: &'a CStr,
    program: &'a CStr,
}

const ARGV0_INDEX: usize = 6;

impl<'a> Invocation<'a> {
    pub fn parse(startup: &'a Startup) -> Option<Self> {
        let number = |index| decimal(startup.argument(index)?.to_bytes());
        startup.argument(ARGV0_INDEX)?;
        Some(Self {
            grace_ms: number(1)?,
            command_fds: number(2)?.try_into().ok()?,
            all_fds: number(3)?.try_into().ok()?,
            cgroup: startup.argument(4)?,
            program: startup.argument(5)?,
        })
    }
}

/// Starts the command as the leader of a new session, and returns its pid once it has been executed.
pub fn start(startup: &Startup, invocation: &Invocation, lifeline: &Fd) -> Result<i32, (Step, Errno)> {
    let mut failure = None;
    let pid = sys::vfork(|| {
        lifeline.send(&Report::Forked { pid: sys::own_pid() }.encode());
        failure = Some(match cgroup::join(invocation.cgroup) {
            Err(errno) => (Step::Cgroup, errno),
            Ok(()) => match sys::lead_new_session().and_then(|()| sys::block_signals(false)) {
                Err(errno) => (Step::Keeper, errno),
                Ok(()) => (Step::Exec, startup.execute(invocation.program, ARGV0_INDEX)),
            },
        });
    })
    .map_err(|errno| (Step::Fork, errno))?;
    let Some(failure) = failure else { return Ok(pid) };
    sys::reap(pid);
    Err(failure)
}

pub fn decimal(digits: &[u8]) -> Option<i64> {
    digits.first()?;
    digits
        .iter()
        .try_fold(0_i64, |number, digit| number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into()))
}
