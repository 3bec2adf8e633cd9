//! Containment without a keeper: the command is the host's own child, and a watchdog stands in for a dead host.

use std::ffi::{CStr, CString};
use std::io::{PipeWriter, Write};
use std::pin::Pin;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::cgroup::Leaf;
use super::launch::{Launch, LaunchError};
use super::members::{FIRST_POLL, LAST_POLL, Members};
use super::{Change, Ended, Tree, Whereabouts};
use crate::os::unix::child::OwnChild;
use crate::os::unix::script;
use crate::os::unix::sys::{self, Executable, Listed, Spawn, SpawnError, c_string};
use crate::process::{Cleanup, Containment, Signal, Status};

/// Reads the group's id, then waits for the host to die, or to dismiss it with another line.
/// `$1` is the grace in tenths of a second, `$2` the cgroup.
/// Nothing pins the id by then, so it is not signalled again once the group has been seen empty.
const WATCHDOG: &CStr = cr#"trap '' HUP INT TERM
read -r group
read -r _ && exit
alive() { [ "$group" -gt 1 ] && kill -s "$1" -- "-$group" || ! group=0; }
tenths=$1
[ "$tenths" -gt 0 ] && alive TERM && alive CONT
while [ $((tenths -= 1)) -ge 0 ] && alive 0; do sleep 0.1; done
alive KILL
[ -n "$2" ] && echo 1 >"$2/cgroup.kill"
tenths=50
while [ $((tenths -= 1)) -ge 0 ] && { alive 0 || [ -d "$2" ]; }; do
  [ -n "$2" ] && find "$2" -depth -type d -exec rmdir {} \;
  sleep 0.1
done"#;

/// SIGSTOP takes effect when its target next runs, which one in an uninterruptible wait may not do for long.
const STANDSTILL_LIMIT: Duration = Duration::from_secs(1);

/// Each poll reads the whole process table, and a server that a shell left behind may linger for days.
const LINGERING_POLL: Duration = Duration::from_secs(2);

pub(super) struct Group {
    /// Unreaped until the end, so that the ids of its group and session cannot be reused.
    leader: OwnChild,
    watchdog: Watchdog,
    members: Members,
    leaf: Option<Leaf>,
    stop_signal: Signal,
    has_terminal: bool,
    /// Those that have been told to pause and have not yet been seen to, and how long that is waited for.
    pausing: (Vec<Listed>, Instant),
    status: Option<Status>,
    /// Set once no member is left, while the watchdog is being dismissed.
    ended: Option<Ended>,
    announced_exit: bool,
    unanswered_orders: usize,
    kill_at: Option<Instant>,
    poll_at: Instant,
    poll_interval: Duration,
}

struct Watchdog {
    process: OwnChild,
    lifeline: PipeWriter,
}

impl Group {
    pub async fn launch(launch: &Launch<'_>, leaf: &mut Option<Leaf>) -> Result<Box<dyn Tree>, LaunchError> {
        let mut watchdog = Watchdog::start(launch, leaf.as_ref())?;
        let argv: Vec<_> = launch.program.argv.iter().map(c_string).collect();
        let spawned = OwnChild::spawn(&Spawn {
            file: Executable::Path(&c_string(&launch.program.path)),
            argv: &argv.iter().map(CString::as_c_str).collect::<Vec<_>>(),
            env: &launch.settings.env,
            cwd: launch.settings.cwd.as_ref().map(c_string).as_deref(),
            fds: launch.stdio,
            has_terminal: launch.settings.terminal.is_some(),
            cgroup: leaf.as_ref().map(|leaf| c_string(leaf.path().join("cgroup.procs"))).as_deref(),
            caller: launch.settings.caller.as_deref(),
            account: launch.settings.account,
            pid_to: Some(&watchdog.lifeline),
        });
        let leader = match spawned {
            Ok(leader) => leader,
            Err(error) => {
                watchdog.dismiss().await;
                return Err(error.into());
            }
        };
        Ok(Box::new(Self {
            leaf: leaf.take(),
            stop_signal: launch.settings.stop_signal,
            has_terminal: launch.settings.terminal.is_some(),
            pausing: (Vec::new(), Instant::now()),
            members: Members::new(leader.pid(), u64::MAX),
            leader,
            watchdog,
            status: None,
            ended: None,
            announced_exit: false,
            unanswered_orders: 0,
            kill_at: None,
            poll_at: Instant::now(),
            poll_interval: FIRST_POLL,
        }))
    }

    fn so_far(&self) -> Ended {
        let cleanup = Cleanup::unconfirmed(Containment::ProcessGroup, self.members.killed());
        self.ended.unwrap_or(Ended::unconfirmed(self.status, cleanup))
    }

    async fn change(&mut self) -> Change {
        if self.unanswered_orders > 0 {
            self.await_standstill().await;
            self.unanswered_orders -= 1;
            return Change::Obeyed;
        }
        loop {
            if self.ended.is_some() {
                self.watchdog.dismiss().await;
                return Change::Ended;
            }
            let must_poll = self.status.is_some() || self.kill_at.is_some();
            tokio::select! {
                status = self.leader.ended(), if self.status.is_none() => {
                    self.status = Some(status.map(Status::from_wait).unwrap_or_default());
                }
                () = sleep_until(self.poll_at), if must_poll => {}
            }
            if self.kill_at.is_some_and(|kill_at| kill_at <= Instant::now()) {
                self.end(&[Signal::KILL]);
            }
            self.poll_at = Instant::now() + self.poll_interval;
            let longest = if self.kill_at.is_some() { LAST_POLL } else { LINGERING_POLL };
            self.poll_interval = longest.min(self.poll_interval * 2);

            let Some(status) = self.status else { continue };
            let leaf = self.leaf.as_ref();
            if self.members.living(leaf).is_empty() && leaf.is_none_or(Leaf::is_empty) {
                // For a member that the listing missed, by forking behind it.
                self.leader.signal_group(Signal::KILL);
                let resources = self.leader.reap().await.unwrap_or_default();
                let cleanup = Cleanup { emptied: true, confirmed: leaf.is_some(), ..self.so_far().cleanup };
                self.ended = Some(Ended { status: self.status, resources, cleanup });
            } else if !std::mem::replace(&mut self.announced_exit, true) {
                return Change::Exited(status);
            }
        }
    }

    fn end(&mut self, signals: &[Signal]) {
        // The process table cannot be read at the descriptor limit, or without /proc.
        if !self.members.end(signals, self.leaf.as_ref()) {
            for signal in signals {
                self.leader.signal_group(*signal);
            }
        }
    }

    async fn await_standstill(&mut self) {
        let (members, deadline) = &mut self.pausing;
        while let Some(member) = members.last().filter(|_| Instant::now() < *deadline) {
            if sys::describe_process(member.pid).is_some_and(|now| now.living && !now.stopped) {
                sleep(FIRST_POLL).await;
            } else {
                members.pop();
            }
        }
    }
}

impl Tree for Group {
    fn pid(&self) -> i32 {
        self.leader.pid()
    }

    fn whereabouts(&self) -> Whereabouts {
        Whereabouts::session(self.leader.pid(), self.leaf.as_ref().map(|leaf| leaf.path().to_owned()))
    }

    fn stop(&mut self, grace: Duration) {
        self.pausing.0.clear();
        if grace.is_zero() {
            self.end(&[Signal::KILL]);
        } else if self.kill_at.is_none() {
            let signals = [Signal::HANG_UP, self.stop_signal, Signal::CONTINUE];
            self.end(&signals[usize::from(!self.has_terminal)..]);
        }
        let kill_at = Instant::now() + grace;
        self.kill_at = Some(self.kill_at.map_or(kill_at, |earlier| earlier.min(kill_at)));
        (self.poll_at, self.poll_interval) = (Instant::now(), FIRST_POLL);
    }

    fn signal(&mut self, signal: Signal) {
        self.leader.signal(signal);
    }

    fn pause(&mut self) {
        if self.kill_at.is_none() {
            self.pausing = (self.members.freeze(self.leaf.as_ref()), Instant::now() + STANDSTILL_LIMIT);
        }
        self.unanswered_orders += 1;
    }

    fn resume(&mut self) {
        self.pausing.0.clear();
        self.members.resume(self.leaf.as_ref());
        self.unanswered_orders += 1;
    }

    fn next_change(&mut self) -> Pin<Box<dyn Future<Output = Change> + Send + '_>> {
        Box::pin(self.change())
    }

    fn has_unseen_change(&self) -> bool {
        self.status.is_some() || self.leader.has_ended()
    }

    fn finish(&mut self) -> Ended {
        self.so_far().leaving(self.leaf.take())
    }
}

impl Watchdog {
    fn start(launch: &Launch, leaf: Option<&Leaf>) -> Result<Self, SpawnError> {
        let tenths = c_string(launch.settings.kill_grace.as_millis().div_ceil(100).to_string());
        let arguments = [c"hostrun-watchdog", &tenths, &leaf.map(Leaf::path).map(c_string).unwrap_or_default()];
        let (process, lifeline) =
            script::start_on_lifeline(WATCHDOG, &arguments, c"/", launch.held).map_err(SpawnError::Fork)?;
        Ok(Self { process, lifeline })
    }

    async fn dismiss(&mut self) {
        // A host that has changed its user since can no longer signal it.
        let _ = self.lifeline.write_all(b"\n\n");
        self.process.signal(Signal::KILL);
        self.process.reap().await;
    }
}
