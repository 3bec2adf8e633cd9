//! The keeper: a small program between the host and one command, which owns the command's whole process tree.
//!
//! It is a child subreaper, so every orphan of the tree becomes its child, and "no children" proves that the tree
//! is gone. It ends the tree when the host orders it to, or when the lifeline closes because the host has died.
//!
//! `build.rs` compiles it on its own, without std or libc. `command.rs` describes its arguments.

#![no_std]
#![no_main]
#![deny(unsafe_code)]

mod cgroup;
mod command;
#[allow(dead_code, reason = "each end of the lifeline uses half of the protocol")]
mod protocol;
#[allow(unsafe_code, reason = "system calls")]
mod sys;
mod tree;

use command::Invocation;
use protocol::{MESSAGE_BYTES, Order, Report, Step};
use sys::{Errno, Fd, Reaped, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGTERM, Startup};
use tree::Frozen;

/// SIGKILL is repeated, for members that a walk missed, at intervals that double between these.
const FIRST_RETRY_MS: i64 = 5;
const LAST_RETRY_MS: i64 = 1000;

const BAD_ARGUMENTS: i32 = 2;

fn main(startup: Startup) -> i32 {
    let Some(invocation) = Invocation::parse(&startup) else { return BAD_ARGUMENTS };
    let lifeline = Fd::inherited(invocation.command_fds);
    let leaf = cgroup::Leaf::open(invocation.cgroup);
    let started = prepare(&invocation)
        .map_err(|errno| (Step::Keeper, errno))
        .and_then(|signals| Ok((signals, command::start(&startup, &invocation, &lifeline)?)));
    let (signals, command) = match started {
        Ok(started) => started,
        Err((step, Errno(errno))) => {
            lifeline.send(&Report::NotStarted { step, errno }.encode());
            return 0;
        }
    };
    lifeline.send(&Report::Started { pid: command }.encode());

    // Hold nothing of the command's: not its pipes, its directory, or a command line for `pkill -f` to match.
    (0..invocation.command_fds).for_each(|fd| drop(Fd::inherited(fd)));
    sys::change_directory(c"/");
    let grace_ms = invocation.grace_ms;
    startup.erase();

    let mut keeper =
        Keeper { lifeline: Some(lifeline), signals, command, wait_status: None, grace_ms, ending: None, killed: 0 };
    let wait_status = keeper.outlive_tree();
    if let Some(leaf) = leaf {
        leaf.remove();
    }
    keeper.report(Report::Ended { wait_status, killed: keeper.killed, usage: sys::usage_of_children() });
    0
}

/// Becomes the tree's reaper, and returns the descriptor on which signals arrive.
fn prepare(invocation: &Invocation) -> Result<Fd, Errno> {
    sys::block_signals(true)?;
    sys::become_subreaper()?;
    sys::set_name(c"hostrun-keeper");
    for fd in invocation.command_fds..invocation.all_fds {
        sys::close_on_exec(fd)?;
    }
    Fd::for_signals(&[SIGCHLD, SIGHUP, SIGINT, SIGTERM])
}

struct Keeper {
    /// `None` once the host has gone.
    lifeline: Option<Fd>,
    signals: Fd,
    command: i32,
    /// `None` while the command is unreaped, which is as long as its pid is safe to signal.
    wait_status: Option<i32>,
    grace_ms: i64,
    ending: Option<Ending>,
    /// The most members, besides the command, that one round of signals met alive.
    killed: i32,
}

#[derive(Clone, Copy)]
struct Ending {
    kill_at_ms: i64,
    retry_ms: i64,
}

impl Keeper {
    /// Serves the host until no child is left. Returns the command's wait status.
    fn outlive_tree(&mut self) -> i32 {
        loop {
            let timeout_ms = self.ending.map(|ending| (ending.kill_at_ms - sys::now_ms()).max(0));
            let [signaled, ordered] = sys::wait_readable([Some(&self.signals), self.lifeline.as_ref()], timeout_ms);
            let told_to_end = signaled && self.signals.next_signal().is_some_and(|signal| signal != SIGCHLD);
            if !self.reap() {
                return self.wait_status.unwrap_or_default();
            }
            if told_to_end {
                self.stop(SIGTERM, self.grace_ms);
            }
            if ordered {
                self.obey();
            }
            self.kill_if_due();
        }
    }

    /// Collects the children that have ended. Returns whether any child is left.
    fn reap(&mut self) -> bool {
        let reported = self.wait_status.is_some();
        loop {
            match sys::reap_any() {
                Reaped::Child { pid, wait_status } if pid == self.command => {
                    self.wait_status.get_or_insert(wait_status);
                }
                Reaped::Child { .. } => {}
                Reaped::NoChildren => return false,
                Reaped::NoneEnded => break,
            }
        }
        if let (false, Some(wait_status)) = (reported, self.wait_status) {
            self.report(Report::Exited { wait_status });
        }
        true
    }

    fn obey(&mut self) {
        let mut message = [0; MESSAGE_BYTES];
        let received = self.lifeline.as_ref().is_some_and(|lifeline| lifeline.read(&mut message) == Ok(MESSAGE_BYTES));
        match Order::decode(&message).filter(|_| received) {
            Some(Order::Stop { signal, grace_ms }) => self.stop(signal, grace_ms),
            Some(Order::Signal(signal)) if self.wait_status.is_none() => sys::signal_pid(self.command, signal),
            Some(Order::Signal(_)) => {}
            Some(Order::Pause) => {
                // A tree that is ending keeps the use of its grace.
                if self.ending.is_none() {
                    tree::freeze(Frozen::await_standstill);
                }
                self.report(Report::Obeyed);
            }
            Some(Order::Resume) => {
                tree::freeze(|members| members.signal(&[SIGCONT]));
                self.report(Report::Obeyed);
            }
            None => {
                self.lifeline = None;
                self.stop(SIGTERM, self.grace_ms);
            }
        }
    }

    fn stop(&mut self, signal: i32, grace_ms: i64) {
        if self.ending.is_none() && grace_ms > 0 {
            self.signal_tree(&[signal, SIGCONT]);
        }
        let kill_at_ms = sys::now_ms().saturating_add(grace_ms);
        let ending = self.ending.get_or_insert(Ending { kill_at_ms, retry_ms: FIRST_RETRY_MS });
        ending.kill_at_ms = ending.kill_at_ms.min(kill_at_ms);
    }

    fn kill_if_due(&mut self) {
        let Some(Ending { retry_ms, .. }) = self.ending.filter(|ending| ending.kill_at_ms <= sys::now_ms()) else {
            return;
        };
        self.signal_tree(&[SIGKILL]);
        self.ending = Some(Ending { kill_at_ms: sys::now_ms() + retry_ms, retry_ms: LAST_RETRY_MS.min(retry_ms * 2) });
    }

    fn signal_tree(&mut self, signals: &[i32]) {
        tree::freeze(|members| {
            self.killed = self.killed.max(members.count_living_except(self.command));
            members.signal(signals);
        });
    }

    fn report(&self, report: Report) {
        if let Some(lifeline) = &self.lifeline {
            lifeline.send(&report.encode());
        }
    }
}
