//! Containment without a keeper: the command is the host's own child, and a watchdog stands in for a dead host.

use std::ffi::{CStr, CString};
use std::io::{PipeWriter, Write};
use std::os::fd::BorrowedFd;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::members::{FIRST_POLL, LAST_POLL, Members};
use super::{Ended, Launch, News};
use crate::process::cgroup::Leaf;
use crate::process::child::OwnChild;
use crate::process::protocol::Order;
use crate::process::sys::{self, Executable, Spawn, SpawnError};
use crate::process::{Signal, Status, script};

/// Reads the group's id, then waits for the host to die. `$1` is the grace in tenths of a second, `$2` the cgroup.
/// Nothing pins the id by then, so it is not signalled again once the group has been seen empty.
const WATCHDOG: &CStr = cr#"trap '' HUP INT TERM
read -r group
read -r _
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

pub(in crate::process) struct Group {
    /// Unreaped until the end, so that the ids of its group and session cannot be reused.
    leader: OwnChild,
    watchdog: Watchdog,
    members: Members,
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
    pub async fn launch(launch: &Launch<'_>, fds: &[BorrowedFd<'_>]) -> Result<Self, SpawnError> {
        let mut watchdog = Watchdog::start(launch)?;
        let argv: Vec<_> = launch.program.argv.iter().map(CString::as_c_str).collect();
        let spawned = OwnChild::spawn(&Spawn {
            file: Executable::Path(&launch.program.path),
            argv: &argv,
            env: &launch.settings.env,
            cwd: launch.cwd,
            fds,
            cgroup: launch.leaf.map(Leaf::procs_file).as_deref(),
        });
        let leader = match spawned {
            Ok(leader) => leader,
            Err(error) => {
                watchdog.dismiss().await;
                return Err(error);
            }
        };
        let _ = watchdog.lifeline.write_all(format!("{}\n", leader.pid()).as_bytes());
        Ok(Self {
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
        })
    }

    pub fn pid(&self) -> i32 {
        self.leader.pid()
    }

    pub async fn order(&mut self, order: Order, leaf: Option<&Leaf>) {
        match order {
            Order::Stop { signal, grace_ms } => {
                if grace_ms == 0 {
                    self.end(&[Signal::KILL], leaf);
                } else if self.kill_at.is_none() {
                    self.end(&[Signal(signal), Signal::CONTINUE], leaf);
                }
                let kill_at = Instant::now() + Duration::from_millis(grace_ms.unsigned_abs());
                self.kill_at = Some(self.kill_at.map_or(kill_at, |earlier| earlier.min(kill_at)));
                (self.poll_at, self.poll_interval) = (Instant::now(), FIRST_POLL);
            }
            Order::Signal(signal) => self.leader.signal(Signal(signal)),
            // A tree that is ending keeps the use of its grace.
            Order::Pause if self.kill_at.is_some() => {}
            Order::Pause => self.pause(leaf).await,
            Order::Resume => self.members.resume(leaf),
        }
        self.unanswered_orders += usize::from(matches!(order, Order::Pause | Order::Resume));
    }

    pub fn so_far(&self) -> Ended {
        self.ended.unwrap_or(Ended { status: self.status, killed: self.members.killed(), ..Ended::default() })
    }

    pub async fn news(&mut self, leaf: Option<&Leaf>) -> News {
        if self.unanswered_orders > 0 {
            self.unanswered_orders -= 1;
            return News::Obeyed;
        }
        loop {
            if let Some(ended) = self.ended {
                self.watchdog.dismiss().await;
                return News::Ended(ended);
            }
            let must_poll = self.status.is_some() || self.kill_at.is_some();
            tokio::select! {
                status = self.leader.ended(), if self.status.is_none() => {
                    self.status = Some(status.map(Status::from_wait).unwrap_or_default());
                }
                () = sleep_until(self.poll_at), if must_poll => {}
            }
            if self.kill_at.is_some_and(|kill_at| kill_at <= Instant::now()) {
                self.end(&[Signal::KILL], leaf);
            }
            self.poll_at = Instant::now() + self.poll_interval;
            let longest = if self.kill_at.is_some() { LAST_POLL } else { LINGERING_POLL };
            self.poll_interval = longest.min(self.poll_interval * 2);

            let Some(status) = self.status else { continue };
            if self.members.living(leaf).is_empty() && leaf.is_none_or(Leaf::is_empty) {
                // For a member that the listing missed, by forking behind it.
                self.leader.signal_group(Signal::KILL);
                let resources = self.leader.reap().await.map(|(_, usage)| usage.into()).unwrap_or_default();
                self.ended = Some(Ended { resources, emptied: true, confirmed: leaf.is_some(), ..self.so_far() });
            } else if !std::mem::replace(&mut self.announced_exit, true) {
                return News::Exited(status);
            }
        }
    }

    fn end(&mut self, signals: &[Signal], leaf: Option<&Leaf>) {
        // The process table cannot be read at the descriptor limit, or without /proc.
        if !self.members.end(signals, leaf) {
            for signal in signals {
                self.leader.signal_group(*signal);
            }
        }
    }

    async fn pause(&mut self, leaf: Option<&Leaf>) {
        let deadline = Instant::now() + STANDSTILL_LIMIT;
        for member in self.members.freeze(leaf) {
            while sys::describe_process(member.pid).is_some_and(|now| now.living && !now.stopped)
                && Instant::now() < deadline
            {
                sleep(FIRST_POLL).await;
            }
        }
    }
}

impl Watchdog {
    fn start(launch: &Launch) -> Result<Self, SpawnError> {
        let tenths = CString::new(launch.settings.kill_grace.as_millis().div_ceil(100).to_string()).unwrap_or_default();
        let arguments = [c"hostrun-watchdog", &tenths, launch.leaf.map(Leaf::path).unwrap_or_default()];
        let (process, lifeline) =
            script::start_on_lifeline(WATCHDOG, &arguments, c"/", launch.held).map_err(SpawnError::Fork)?;
        Ok(Self { process, lifeline })
    }

    async fn dismiss(&mut self) {
        self.process.signal(Signal::KILL);
        self.process.reap().await;
    }
}
