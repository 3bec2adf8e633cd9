//! The host's side of a tree that a keeper owns.

mod image;
mod lifeline;
#[allow(dead_code, reason = "each end of the lifeline uses half of the protocol")]
#[path = "../../../keeper/protocol.rs"]
mod protocol;
mod start;

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::time::Duration;

use nix::errno::Errno;
use tokio::time::{Instant, sleep};

use super::cgroup::Leaf;
use super::launch::{Launch, LaunchError};
use super::members::{FIRST_POLL, LAST_POLL, Members};
use super::{Change, Ended, Tree, Whereabouts};
use crate::os::unix::sys::{self, SpawnError};
use crate::process::{Cleanup, Containment, Resources, Signal, Status};
use lifeline::Keeper;
use protocol::{Order, Report, Usage};

/// The keeper reads orders as they come, so a full lifeline means that it is stuck.
const ORDER_LIMIT: Duration = Duration::from_secs(1);

pub(super) struct KeeperTree {
    keeper: Keeper,
    leaf: Option<Leaf>,
    pid: i32,
    stop_signal: Signal,
    /// Each with the time at which it is given up.
    unsent: VecDeque<(Order, Instant)>,
    /// When the keeper reaped the command, on the clock of start times.
    exited_at: Option<u64>,
    phase: Phase,
    /// Its keeper is process 1 of a sandbox.
    dies_with_keeper: bool,
    /// With namespaces, there is a second within them.
    keepers: usize,
}

enum Phase {
    Serving,
    /// The last report has come.
    Leaving(Ended),
    /// The keeper has died, and the host kills what it can find.
    Lost(Members),
}

impl KeeperTree {
    pub async fn launch(launch: &Launch<'_>, leaf: &mut Option<Leaf>) -> Result<Box<dyn Tree>, LaunchError> {
        let mut keeper = Keeper::spawn(launch.settings.caller.as_deref())?;
        let failure = match start::command(&keeper, launch, leaf.as_ref()).await {
            Ok(Some(pid)) => {
                keeper.set_urgent(false);
                let (leaf, stop_signal, unsent) = (leaf.take(), launch.settings.stop_signal, VecDeque::new());
                let keepers = 1 + usize::from(launch.sandbox.is_some_and(|it| it.plan.has_namespaces()));
                let (phase, dies_with_keeper) =
                    (Phase::Serving, launch.sandbox.is_some_and(|it| it.plan.has_process_one()));
                return Ok(Box::new(Self {
                    keeper,
                    leaf,
                    pid,
                    stop_signal,
                    unsent,
                    exited_at: None,
                    phase,
                    dies_with_keeper,
                    keepers,
                }));
            }
            Ok(None) => SpawnError::Fork(io::Error::other("its keeper was killed during the start")).into(),
            // It is stuck, and is reaped whenever it ends.
            Err(LaunchError::Spawn(SpawnError::Exec(error))) if error.kind() == io::ErrorKind::TimedOut => {
                return Err(SpawnError::Exec(error).into());
            }
            Err(error) => error,
        };
        keeper.dismiss().await;
        Err(failure)
    }

    fn order(&mut self, order: Order) {
        self.keeper.nudge();
        self.unsent.push_back((order, Instant::now() + ORDER_LIMIT));
    }

    fn so_far(&self) -> Ended {
        let killed = match &self.phase {
            Phase::Serving => 0,
            Phase::Leaving(ended) => return *ended,
            Phase::Lost(members) => members.killed(),
        };
        Ended::unconfirmed(None, Cleanup::unconfirmed(Containment::Subreaper, killed))
    }

    async fn change(&mut self) -> Change {
        while let Some((order, deadline)) = self.unsent.front() {
            let _ = self.keeper.send(&order.encode(), &[], *deadline).await;
            self.unsent.pop_front();
        }
        while let Phase::Serving = self.phase {
            if let Some(change) = self.read_report().await {
                return change;
            }
        }
        if let Phase::Lost(members) = &mut self.phase {
            let (leaf, mut interval) = (self.leaf.as_ref(), FIRST_POLL);
            while members.end(&[Signal::KILL], leaf) || leaf.is_some_and(|leaf| !leaf.is_empty()) {
                sleep(interval).await;
                interval = LAST_POLL.min(interval * 2);
            }
            let cleanup = Cleanup { emptied: true, confirmed: leaf.is_some(), ..self.so_far().cleanup };
            self.phase = Phase::Leaving(Ended::unconfirmed(None, cleanup));
        }
        self.keeper.dismiss().await;
        Change::Ended
    }

    async fn read_report(&mut self) -> Option<Change> {
        match self.keeper.receive(None).await {
            Ok(Report::Exited { wait_status }) => {
                self.exited_at = Some(sys::start_clock());
                Some(Change::Exited(Status::from_wait(wait_status)))
            }
            Ok(Report::Obeyed) => Some(Change::Obeyed),
            Ok(Report::Ended { wait_status, killed, usage }) => {
                let killed = killed.unsigned_abs();
                let cleanup = Cleanup { emptied: true, confirmed: true, killed, ..self.so_far().cleanup };
                let status = Some(Status::from_wait(wait_status));
                self.phase = Phase::Leaving(Ended { status, resources: resources(usage), cleanup });
                None
            }
            Ok(Report::Forked { .. } | Report::Started { .. } | Report::NotStarted { .. }) => None,
            Err(Errno::EBUSY) => {
                self.keeper.free_from_tree();
                None
            }
            Err(_) => {
                self.phase = Phase::Lost(Members::new(self.pid, self.exited_at.unwrap_or_else(sys::start_clock)));
                Some(Change::Broken)
            }
        }
    }
}

impl Tree for KeeperTree {
    fn pid(&self) -> i32 {
        self.pid
    }

    fn whereabouts(&self) -> Whereabouts {
        Whereabouts::below_keepers(self.keeper.pid(), self.keepers)
    }

    fn stop(&mut self, grace: Duration) {
        let grace_ms = grace.as_millis().try_into().unwrap_or(i64::MAX);
        self.keeper.set_urgent(true);
        self.order(Order::Stop { signal: self.stop_signal.number(), grace_ms });
    }

    fn signal(&mut self, signal: Signal) {
        self.order(Order::Signal(signal.number()));
    }

    fn pause(&mut self) {
        self.order(Order::Pause);
    }

    fn resume(&mut self) {
        self.order(Order::Resume);
    }

    fn next_change(&mut self) -> Pin<Box<dyn Future<Output = Change> + Send + '_>> {
        Box::pin(self.change())
    }

    fn has_unseen_change(&self) -> bool {
        // With its last report the tree has ended, though the keeper itself has yet to be reaped.
        matches!(self.phase, Phase::Leaving(_)) || self.keeper.has_news()
    }

    fn finish(&mut self) -> Ended {
        if self.dies_with_keeper && matches!(self.phase, Phase::Serving) {
            self.keeper.kill();
        }
        self.so_far().leaving(self.leaf.take())
    }
}

fn resources(usage: Usage) -> Resources {
    let time = |micros: i64| Duration::from_micros(micros.unsigned_abs());
    let max_rss_bytes = usage.max_rss_bytes.unsigned_abs();
    Resources { user: time(usage.user_micros), system: time(usage.system_micros), max_rss_bytes }
}
