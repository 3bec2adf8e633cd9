//! Takes a request from the host and starts its command.

use core::convert::Infallible;

use crate::cgroup::{self, Leaf};
use crate::protocol::{MAX_FDS, MESSAGE_BYTES, Report, StartRequest, Step};
use crate::sys::{self, Errno, Fd, SIGCHLD, SIGCONT, Strings};

// The places of a request's strings.
const CGROUP: usize = 0;
const PROGRAM: usize = 1;
const FIRST_ARGUMENT: usize = 2;

pub type Fds = [Option<Fd>; MAX_FDS];
pub type Failure = (Step, Errno);

/// `None` if the host has gone, or the keeper is told to end.
pub fn receive_request(lifeline: &Fd, signals: &Fd) -> Option<(StartRequest, Fds)> {
    loop {
        let [signaled, _] = sys::wait_readable([Some(signals), Some(lifeline)], None);
        if signaled {
            signals.next_signal().filter(|signal| matches!(*signal, SIGCHLD | SIGCONT))?;
            continue;
        }
        let mut message = [0; MESSAGE_BYTES];
        let (MESSAGE_BYTES, fds) = lifeline.receive(&mut message).ok()? else { return None };
        return Some((StartRequest::decode(&message)?, fds));
    }
}

/// Starts the command as the leader of a new session, and returns its pid once it has been executed.
pub fn start(request: &StartRequest, fds: &Fds, lifeline: &Fd) -> Result<(i32, Option<Leaf>), Failure> {
    let first_list = FIRST_ARGUMENT + request.arguments as usize;
    let started = Strings::with(first_list + request.variables as usize, request.text_bytes as usize, |strings| {
        receive_text(lifeline, strings.text_mut()).map_err(|errno| (Step::Fork, errno))?;
        strings.index(first_list);
        Ok((fork(request, fds, strings, lifeline)?, Leaf::open(strings.get(CGROUP))))
    });
    started.map_err(|errno| (Step::Fork, errno))?
}

fn fork(request: &StartRequest, fds: &Fds, strings: &Strings, lifeline: &Fd) -> Result<i32, Failure> {
    // The kernel leaves out what passes the limit on descriptors.
    if fds.iter().flatten().count() != usize::from(request.all_fds) {
        return Err((Step::Fork, sys::EMFILE));
    }
    let mut failure = None;
    let pid = sys::vfork(|| {
        lifeline.send(&Report::Forked { pid: sys::own_pid() }.encode());
        failure = become_command(request, fds, strings).err();
    })
    .map_err(|errno| (Step::Fork, errno))?;
    let Some(failure) = failure else { return Ok(pid) };
    sys::reap(pid);
    Err(failure)
}

fn receive_text(lifeline: &Fd, mut rest: &mut [u8]) -> Result<(), Errno> {
    while !rest.is_empty() {
        let length @ 1.. = lifeline.read(rest)? else { return Err(sys::EPIPE) };
        rest = &mut rest[length..];
    }
    Ok(())
}

fn become_command(request: &StartRequest, fds: &Fds, strings: &Strings) -> Result<Infallible, Failure> {
    let at = |step| move |errno| (step, errno);
    sys::lead_new_session().map_err(at(Step::Keeper))?;
    cgroup::join(strings.get(CGROUP)).map_err(at(Step::Cgroup))?;
    if let Some(cwd) = fds.iter().flatten().nth(request.command_fds.into()).filter(|_| request.has_cwd) {
        cwd.enter().map_err(at(Step::Cwd))?;
    }
    // Each has a higher number than it gets, since the lifeline has 0, so none is overwritten before its turn.
    for (number, fd) in fds.iter().flatten().take(request.command_fds.into()).enumerate() {
        fd.copy_to(number).map_err(at(Step::Fork))?;
    }
    sys::unblock_signals().map_err(at(Step::Keeper))?;
    let first_variable = FIRST_ARGUMENT + request.arguments as usize + 1;
    Err((Step::Exec, strings.execute(strings.get(PROGRAM), FIRST_ARGUMENT, first_variable)))
}
