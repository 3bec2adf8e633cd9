//! The host's side of a tree that a keeper owns.

use std::io;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::keeper::Keeper;
use super::members::{FIRST_POLL, LAST_POLL, Members};
use super::{Ended, Launch, LaunchError, News, job};
use crate::process::cgroup::Leaf;
use crate::process::plumbing::Plumbing;
use crate::process::protocol::{Order, Report};
use crate::process::sys::{self, SpawnError};
use crate::process::{Signal, Status};

/// The keeper reads orders as they come, so a full lifeline means that it is stuck.
const ORDER_LIMIT: Duration = Duration::from_secs(1);

pub(in crate::process) struct Kept {
    keeper: Keeper,
    pid: i32,
    /// When the keeper reaped the command, on the clock of start times.
    exited_at: Option<u64>,
    phase: Phase,
}

enum Phase {
    Serving,
    /// The last report has come.
    Leaving(Ended),
    /// The keeper has died, and the host kills what it can find.
    Lost(Members),
}

impl Kept {
    pub async fn launch(launch: &Launch<'_>, plumbing: &mut Plumbing) -> Result<Self, LaunchError> {
        let mut keeper = Keeper::spawn()?;
        let failure = match job::give(&keeper, launch, plumbing).await {
            Ok(Some(pid)) => return Ok(Self { keeper, pid, exited_at: None, phase: Phase::Serving }),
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

    pub fn pid(&self) -> i32 {
        self.pid
    }

    pub async fn order(&mut self, order: Order) {
        self.keeper.nudge();
        let _ = self.keeper.send(&order.encode(), &[], Instant::now() + ORDER_LIMIT).await;
    }

    pub fn so_far(&self) -> Ended {
        match &self.phase {
            Phase::Serving => Ended::default(),
            Phase::Leaving(ended) => *ended,
            Phase::Lost(members) => Ended { killed: members.killed(), ..Ended::default() },
        }
    }

    pub async fn news(&mut self, leaf: Option<&Leaf>) -> News {
        loop {
            match &mut self.phase {
                Phase::Serving => {}
                Phase::Leaving(_) => {
                    self.keeper.dismiss().await;
                    break;
                }
                Phase::Lost(members) => {
                    let mut interval = FIRST_POLL;
                    while members.end(&[Signal::KILL], leaf) || leaf.is_some_and(|leaf| !leaf.is_empty()) {
                        sleep(interval).await;
                        interval = LAST_POLL.min(interval * 2);
                    }
                    self.phase = Phase::Leaving(Ended { emptied: true, confirmed: leaf.is_some(), ..self.so_far() });
                    continue;
                }
            }
            match self.keeper.receive(None).await {
                Ok(Report::Exited { wait_status }) => {
                    self.exited_at = Some(sys::start_clock());
                    return News::Exited(Status::from_wait(wait_status));
                }
                Ok(Report::Obeyed) => return News::Obeyed,
                Ok(Report::Ended { wait_status, killed, usage }) => {
                    let (status, killed) = (Some(Status::from_wait(wait_status)), killed.unsigned_abs());
                    let resources = usage.into();
                    self.phase = Phase::Leaving(Ended { status, resources, killed, emptied: true, confirmed: true });
                }
                Ok(Report::Forked { .. } | Report::Started { .. } | Report::NotStarted { .. }) => {}
                Err(_) => {
                    self.phase = Phase::Lost(Members::new(self.pid, self.exited_at.unwrap_or_else(sys::start_clock)));
                    return News::KeeperLost;
                }
            }
        }
        News::Ended(self.so_far())
    }
}
