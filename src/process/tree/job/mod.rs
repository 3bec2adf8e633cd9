//! Containment on Windows: the tree is a job object, which the system itself ends when the host is gone.

mod foreign;
mod invocation;
mod launch;
mod members;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

pub use foreign::ForeignTree;
pub use launch::launch;
pub(in crate::process) use members::{Whereabouts, suspend_groups};

use super::{Change, Ended, Tree};
use crate::os::Descriptor;
use crate::os::windows::sys::{Job, Limit, Process, TERMINATED};
use crate::process::{Cleanup, Containment, Excess, Quota, Signal, Status};

/// The system's message that a job is empty can be lost, so once the command has ended the job is asked.
const FIRST_POLL: Duration = Duration::from_millis(1);
const LAST_POLL: Duration = Duration::from_millis(50);

/// How often a job that has a limit is asked whether it has met it.
const LIMIT_POLL: Duration = Duration::from_millis(20);

struct JobTree {
    job: Arc<Job>,
    command: Process,
    stop_signal: Signal,
    /// Until the job has met one of its limits.
    quota: Option<Arc<Quota>>,
    /// The lifelines of its private folders.
    held: Vec<Arc<Descriptor>>,
    /// What the command's termination stands for, if it was ended from here.
    ended_by: Option<Signal>,
    /// Once the job has been terminated: its members besides the command. They leave the job before they have closed
    /// their files, so each is waited for.
    killed: Option<Vec<Process>>,
    announced_exit: bool,
    unanswered_orders: usize,
    poll_interval: Duration,
}

impl JobTree {
    fn status(&self) -> Option<Status> {
        let code = self.command.exit_code()?;
        let signal = self.ended_by.filter(|_| code == TERMINATED);
        Some(Status { code: signal.is_none().then_some(code.cast_signed()), signal })
    }

    fn is_gone(&self) -> bool {
        self.job.is_empty() && self.killed.iter().flatten().chain([&self.command]).all(Process::has_ended)
    }

    fn note_termination(&mut self, signal: Signal) {
        if !self.command.has_ended() {
            self.ended_by.get_or_insert(signal);
        }
    }

    fn terminate(&mut self) {
        if self.killed.is_none() {
            self.killed = Some(members::living(&self.job).filter(|it| it.pid() != self.command.pid()).collect());
            self.poll_interval = FIRST_POLL;
        }
        self.job.terminate();
    }

    fn excess(&mut self) -> Option<Excess> {
        let quota = self.quota.as_ref()?;
        // A job within this one reports its own limits here too.
        let excess = std::iter::from_fn(|| self.job.next_refusal()).find_map(|limit| match limit {
            Limit::Memory => quota.max_memory_bytes.map(Excess::Memory),
            Limit::Processes => quota.max_processes.map(Excess::Processes),
        })?;
        self.quota = None;
        Some(excess)
    }

    async fn change(&mut self) -> Change {
        if self.unanswered_orders > 0 {
            self.unanswered_orders -= 1;
            return Change::Obeyed;
        }
        loop {
            // In this order, a command that gave up when it was refused memory is not taken to have ended by itself.
            let status = self.status();
            if let Some(excess) = self.excess() {
                return Change::Exceeded(excess);
            }
            let Some(status) = status else {
                tokio::select! {
                    () = self.command.ended() => {}
                    () = sleep(LIMIT_POLL), if self.quota.is_some() => {}
                }
                continue;
            };
            if self.is_gone() {
                return Change::Ended;
            }
            if self.killed.is_some() || members::only_consoles_are_left(&self.job) {
                self.terminate();
            }
            if !std::mem::replace(&mut self.announced_exit, true) {
                return Change::Exited(status);
            }
            let interval = self.poll_interval;
            self.poll_interval = LAST_POLL.min(interval * 2);
            sleep(interval).await;
        }
    }
}

impl Tree for JobTree {
    fn pid(&self) -> i32 {
        self.command.pid()
    }

    fn whereabouts(&self) -> Whereabouts {
        Whereabouts(Arc::downgrade(&self.job))
    }

    /// Nothing can ask a process to end, so a grace would only be a delay.
    fn stop(&mut self, grace: Duration) {
        self.note_termination(if grace.is_zero() { Signal::KILL } else { self.stop_signal });
        self.terminate();
    }

    fn signal(&mut self, signal: Signal) {
        self.note_termination(signal);
        self.command.terminate();
    }

    /// It is refused before it gets here: a member could start another while they are suspended one by one.
    fn pause(&mut self) {
        self.unanswered_orders += 1;
    }

    fn resume(&mut self) {
        self.unanswered_orders += 1;
    }

    fn next_change(&mut self) -> Pin<Box<dyn Future<Output = Change> + Send + '_>> {
        Box::pin(self.change())
    }

    fn has_unseen_change(&self) -> bool {
        self.command.has_ended()
    }

    fn finish(&mut self) -> Ended {
        let (gone, killed) = (self.is_gone(), self.killed.as_ref().map_or(0, Vec::len).try_into().unwrap_or(u32::MAX));
        let cleanup = Cleanup { emptied: gone, confirmed: gone, ..Cleanup::unconfirmed(Containment::Job, killed) };
        self.held.clear();
        Ended { status: self.status(), resources: self.job.resources(), cleanup }
    }
}
