//! Watches one tree until it is gone, and carries out the host's orders about it.

use crate::protocol::{MESSAGE_BYTES, Order, Report, StartRequest, Usage};
use crate::sandbox::Services;
use crate::sys::{self, Fd, Reaped, SIGCHLD, SIGCONT, SIGHUP, SIGKILL, SIGTERM};
use crate::tree::{self, Frozen, Guards};

/// SIGKILL is repeated, for members that a walk missed, at intervals that double between these.
const FIRST_RETRY_MS: i64 = 5;
const LAST_RETRY_MS: i64 = 1000;

/// The guard of a host within the tree has a folder to delete once the rest is dead. It is killed this much later.
const GUARD_LIMIT_MS: i64 = 2000;

/// Without a host, a keeper that its tree stops is woken this often.
const WAKE_MS: i64 = 100;

pub struct Watch<'a> {
    /// `None` once the host has gone.
    lifeline: Option<&'a Fd>,
    signals: &'a Fd,
    /// Without one, this keeper holds a sandbox open until it is stopped.
    command: Option<i32>,
    services: Services,
    /// `None` while the command is unreaped, which is as long as its pid is safe to signal.
    wait_status: Option<i32>,
    grace_ms: i64,
    /// Its tree is hung up on before it is stopped.
    has_terminal: bool,
    ending: Option<Ending>,
    /// The most members, besides the command, that one round of signals met alive.
    killed: i32,
    usage: Usage,
}

#[derive(Clone, Copy)]
struct Ending {
    kill_at_ms: i64,
    retry_ms: i64,
    /// When the first SIGKILL was sent, on the clock of `kill_at_ms`.
    first_kill: Option<i64>,
}

impl<'a> Watch<'a> {
    pub fn new(
        lifeline: &'a Fd,
        signals: &'a Fd,
        command: Option<i32>,
        services: Services,
        request: &StartRequest,
    ) -> Self {
        let StartRequest { grace_ms, has_terminal, .. } = *request;
        let (lifeline, usage) = (Some(lifeline), Usage::default());
        Self {
            lifeline,
            signals,
            command,
            services,
            wait_status: None,
            grace_ms,
            has_terminal,
            ending: None,
            killed: 0,
            usage,
        }
    }

    /// Serves the host until no child is left. Returns the report of that.
    pub fn outlive_tree(mut self) -> Report {
        loop {
            let timeout_ms = self.ending.map(|ending| (ending.kill_at_ms - sys::now_ms()).max(0));
            let Services { channel, connects, .. } = &self.services;
            let watched = [Some(self.signals), self.lifeline, channel.as_ref(), connects.as_ref()];
            let [signaled, ordered, host_asks, command_asks] = sys::wait_readable(watched, timeout_ms);
            // A sandbox's process 1 takes no signal from within.
            let is_order =
                |(signal, sender)| !matches!(signal, SIGCHLD | SIGCONT) && (sender == 0 || sys::own_pid() != 1);
            let told_to_end = signaled && self.signals.next_signal().is_some_and(is_order);
            if !self.reap() && (self.command.is_some() || self.ending.is_some()) {
                let Self { wait_status, killed, usage, .. } = self;
                return Report::Ended { wait_status: wait_status.unwrap_or_default(), killed, usage };
            }
            if told_to_end {
                self.stop(SIGTERM, self.grace_ms);
            }
            if ordered {
                self.obey();
            }
            if host_asks {
                self.services.serve_host();
            }
            if command_asks {
                self.services.serve_command();
            }
            self.kill_if_due();
        }
    }

    /// Collects the children that have ended. Returns whether any child is left.
    fn reap(&mut self) -> bool {
        let reported = self.wait_status.is_some();
        loop {
            match sys::reap_any() {
                Reaped::Child { pid, wait_status, usage } => {
                    self.usage.add(usage);
                    // Its children are now ours, and may be some that no walk could see.
                    if let Some(ending) = self.ending.as_mut().filter(|ending| ending.first_kill.is_some()) {
                        ending.kill_at_ms = ending.kill_at_ms.min(sys::now_ms() + FIRST_RETRY_MS);
                    }
                    if Some(pid) == self.command {
                        self.wait_status.get_or_insert(wait_status);
                    }
                }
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
        let received = self.lifeline.is_some_and(|lifeline| lifeline.read(&mut message) == Ok(MESSAGE_BYTES));
        match Order::decode(&message).filter(|_| received) {
            Some(Order::Stop { signal, grace_ms }) => self.stop(signal, grace_ms),
            // What descends from the holder of a sandbox has lost its own keeper.
            Some(Order::Signal(signal)) if self.command.is_none() => self.signal_tree(&[signal], Guards::Included),
            Some(Order::Signal(signal)) if self.wait_status.is_none() => {
                self.command.iter().for_each(|pid| sys::signal_pid(*pid, signal));
            }
            Some(Order::Signal(_)) => {}
            Some(Order::Pause) => {
                // A tree that is ending keeps the use of its grace.
                if self.ending.is_none() {
                    tree::freeze(Frozen::await_standstill);
                }
                self.report(Report::Obeyed);
            }
            Some(Order::Resume) => {
                tree::freeze(|members| members.signal(&[SIGCONT], Guards::Included));
                self.report(Report::Obeyed);
            }
            None => {
                self.lifeline = None;
                sys::continue_every(WAKE_MS);
                self.stop(SIGTERM, self.grace_ms);
            }
        }
    }

    fn stop(&mut self, signal: i32, grace_ms: i64) {
        let grace_ms = if self.command.is_some() { grace_ms } else { 0 };
        if self.ending.is_none() && grace_ms > 0 {
            self.signal_tree(&[SIGHUP, signal, SIGCONT][usize::from(!self.has_terminal)..], Guards::Spared);
        }
        let kill_at_ms = sys::now_ms().saturating_add(grace_ms);
        let ending = self.ending.get_or_insert(Ending { kill_at_ms, retry_ms: FIRST_RETRY_MS, first_kill: None });
        ending.kill_at_ms = ending.kill_at_ms.min(kill_at_ms);
    }

    fn kill_if_due(&mut self) {
        let Some(Ending { retry_ms, first_kill, .. }) = self.ending.filter(|ending| ending.kill_at_ms <= sys::now_ms())
        else {
            return;
        };
        let since_ms = first_kill.unwrap_or_else(sys::now_ms);
        let guards = if sys::now_ms() < since_ms + GUARD_LIMIT_MS { Guards::Spared } else { Guards::Included };
        self.signal_tree(&[SIGKILL], guards);
        self.ending = Some(Ending {
            kill_at_ms: sys::now_ms() + retry_ms,
            retry_ms: LAST_RETRY_MS.min(retry_ms * 2),
            first_kill: Some(since_ms),
        });
    }

    fn signal_tree(&mut self, signals: &[i32], guards: Guards) {
        tree::freeze(|members| {
            self.killed = self.killed.max(members.count_living_except(self.command.unwrap_or_default()));
            members.signal(signals, guards);
        });
    }

    fn report(&self, report: Report) {
        if let Some(lifeline) = self.lifeline {
            lifeline.send(&report.encode());
        }
    }
}
