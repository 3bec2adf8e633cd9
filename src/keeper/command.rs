//! Takes a request from the host and starts its command.

use core::convert::Infallible;

use crate::cgroup::{self, Leaf};
use crate::protocol::{MAX_FDS, MESSAGE_BYTES, Report, StartRequest, Step};
use crate::sandbox::{self, Services};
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
            signals.next_signal().filter(|(signal, _)| matches!(*signal, SIGCHLD | SIGCONT))?;
            continue;
        }
        let mut message = [0; MESSAGE_BYTES];
        let (MESSAGE_BYTES, fds) = lifeline.receive(&mut message).ok()? else { return None };
        return Some((StartRequest::decode(&message)?, fds));
    }
}

pub enum Started {
    /// It has been executed, as the leader of a new session. Without one, only a sandbox is held.
    Command(Option<i32>, Services),
    /// This keeper, within the sandbox's namespaces, has taken over.
    Within(i32),
}

pub fn start(request: &StartRequest, fds: &mut Fds, lifeline: &Fd) -> Result<(Started, Option<Leaf>), Failure> {
    let (first_list, forking) = (FIRST_ARGUMENT + request.arguments as usize, |errno| (Step::Fork, errno));
    // The kernel leaves out what passes the limit on descriptors.
    let has_all_fds = fds.iter().flatten().count() == usize::from(request.all_fds);
    let plan = sys::allocate(request.plan_bytes as usize).map_err(forking)?;
    receive_text(lifeline, plan).map_err(forking)?;
    let started = Strings::with(first_list + request.variables as usize, request.text_bytes as usize, |strings| {
        receive_text(lifeline, strings.text_mut()).map_err(forking)?;
        strings.index(first_list);
        if !has_all_fds {
            return Err(forking(sys::EMFILE));
        }
        let mut leaf = Leaf::open(strings.get(CGROUP));
        // Within the sandbox the cgroup is read-only, so it is opened here.
        let cgroup = cgroup::open_to_join(strings.get(CGROUP)).map_err(|errno| (Step::Cgroup, errno))?;
        if let Some(keeper) = sandbox::enter(plan, fds)? {
            return Ok((Started::Within(keeper), leaf));
        }
        // A folder's descriptor from outside is a way out.
        leaf.take_if(|_| sandbox::has_namespaces(plan));
        let mut services = sandbox::set_up(plan, fds)?;
        if request.arguments == 0 {
            lifeline.send(&Report::Forked { pid: sys::own_pid() }.encode());
            return Ok((Started::Command(None, services), leaf));
        }
        let command = Command { request, fds, strings, plan, cgroup };
        let pid = command.fork(lifeline, &mut services)?;
        Ok((Started::Command(Some(pid), services), leaf))
    });
    started.map_err(forking)?
}

fn receive_text(lifeline: &Fd, mut rest: &mut [u8]) -> Result<(), Errno> {
    while !rest.is_empty() {
        let length @ 1.. = lifeline.read(rest)? else { return Err(sys::EPIPE) };
        rest = &mut rest[length..];
    }
    Ok(())
}

struct Command<'a> {
    request: &'a StartRequest,
    fds: &'a Fds,
    strings: &'a Strings,
    plan: &'a [u8],
    cgroup: Option<Fd>,
}

impl Command<'_> {
    fn fork(&self, lifeline: &Fd, services: &mut Services) -> Result<i32, Failure> {
        let forking = |errno| (Step::Fork, errno);
        // The child has descriptors of its own, so it has to send its filter's listener.
        let pair = sandbox::has_listener(self.plan).then(sys::sockets::pair).transpose().map_err(forking)?;
        let mut failure = None;
        let pid = sys::vfork(|| {
            lifeline.send(&Report::Forked { pid: sys::own_pid() }.encode());
            failure = self.execute(pair.as_ref().map(|[_, theirs]| theirs)).err();
        })
        .map_err(forking)?;
        if let Some(failure) = failure {
            sys::reap(pid);
            return Err(failure);
        }
        if let Some([ours, theirs]) = pair {
            drop(theirs);
            services.connects = ours.receive(&mut [0]).ok().and_then(|(_, [listener, ..])| listener);
        }
        Ok(pid)
    }

    fn execute(&self, keeper: Option<&Fd>) -> Result<Infallible, Failure> {
        let Self { request, fds, strings, .. } = *self;
        let at = |step| move |errno| (step, errno);
        sys::lead_new_session().map_err(at(Step::Keeper))?;
        if let Some(terminal) = fds[1].as_ref().filter(|_| request.has_terminal) {
            terminal.control_session().map_err(at(Step::Fork))?;
        }
        self.cgroup.iter().try_for_each(cgroup::join).map_err(at(Step::Cgroup))?;
        if let Some(cwd) = fds.iter().flatten().nth(request.command_fds.into()).filter(|_| request.has_cwd) {
            cwd.enter().map_err(at(Step::Cwd))?;
        }
        if request.ids != [u32::MAX; 2] {
            sys::confine::become_user(request.ids).map_err(at(Step::Account))?;
        }
        sandbox::confine_command(self.plan, fds, keeper)?;
        // Each has a higher number than it gets, since the lifeline has 0, so none is overwritten before its turn.
        for (number, fd) in fds.iter().flatten().take(request.command_fds.into()).enumerate() {
            fd.copy_to(number).map_err(at(Step::Fork))?;
        }
        sys::unblock_signals().map_err(at(Step::Keeper))?;
        let first_variable = FIRST_ARGUMENT + request.arguments as usize + 1;
        Err((Step::Exec, strings.execute(strings.get(PROGRAM), FIRST_ARGUMENT, first_variable)))
    }
}
