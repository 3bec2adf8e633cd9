//! The task that owns a running tree. It keeps the deadlines, passes on requests, and always settles.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::control::{IdleSuspension, Request, Shared};
use super::pipes::OutputWatch;
use super::quota::Watch;
use super::tree::{Change, Ended, Tree};
use super::{AfterExit, Excess, Exit, Reason, Settings, Status};
use crate::sandbox::Entry;

/// How long after SIGKILL a run settles even though something is still alive.
const SETTLE_LIMIT: Duration = Duration::from_secs(5);

/// A pipe that nobody is reading gives no sign when its last writer goes.
const DRAIN_POLL: Duration = Duration::from_millis(5);

/// A deadline waits this long at a time for a change that the tree has, and so long in all.
const CATCH_UP_POLL: Duration = Duration::from_millis(5);
const MAX_CATCH_UPS: u32 = 1000;

/// A timer that is later than this shows that the host itself stood still, as after Ctrl-Z.
const STANDSTILL: Duration = Duration::from_millis(500);

pub(super) struct Supervisor {
    tree: Box<dyn Tree>,
    settings: Settings,
    pub sandbox: Option<Arc<Entry>>,
    shared: Arc<Shared>,
    outputs: Vec<OutputWatch>,
    phase: Phase,
    drained: bool,
    /// No deadline of a running command is looked at before this.
    catching_up_until: Instant,
    catch_ups: u32,
    settling_put_off: bool,
    paused: Option<IdleSuspension>,
    awaiting_obedience: VecDeque<oneshot::Sender<()>>,
}

#[derive(Clone, Copy)]
enum Phase {
    Running,
    /// The command has exited, and others may hold its pipes until then.
    Draining {
        until: Instant,
    },
    Lingering,
    Stopping {
        settle_at: Instant,
    },
}

impl Supervisor {
    pub fn new(tree: Box<dyn Tree>, settings: Settings, shared: Arc<Shared>, outputs: Vec<OutputWatch>) -> Self {
        let (phase, awaiting_obedience) = (Phase::Running, VecDeque::new());
        Self {
            catching_up_until: shared.started,
            catch_ups: 0,
            settling_put_off: false,
            tree,
            settings,
            sandbox: None,
            shared,
            outputs,
            phase,
            drained: true,
            paused: None,
            awaiting_obedience,
        }
    }

    pub async fn supervise(mut self, mut requests: mpsc::UnboundedReceiver<Request>, mut quota: Option<Arc<Watch>>) {
        if let Some(watch) = &quota {
            watch.begin(self.tree.whereabouts());
        }
        let cancel = self.settings.cancel.clone();
        let mut owned = true;
        loop {
            let wake_at = self.next_wake();
            let stopping = matches!(self.phase, Phase::Stopping { .. });
            tokio::select! {
                // A command that has ended by itself has not timed out, however late this task runs.
                biased;
                change = self.tree.next_change() => match change {
                    Change::Ended => break,
                    Change::Exited(status) => self.command_exited(status),
                    Change::Obeyed => drop(self.awaiting_obedience.pop_front()),
                    Change::Exceeded(excess) => self.kill_for(excess),
                    Change::Broken => self.stop(Duration::ZERO),
                },
                Some(excess) = async { Some(quota.as_ref()?.exceeded().await) } => {
                    quota = None;
                    self.kill_for(excess);
                }
                () = cancel.cancelled(), if !stopping => self.stop_for(Reason::Aborted),
                request = requests.recv(), if owned => if let Some(request) = request {
                    self.serve(request);
                } else {
                    owned = false;
                    self.stop_for(Reason::Stopped);
                },
                () = sleep_until(wake_at.unwrap_or(self.shared.started)), if wake_at.is_some() => {
                    if !stopping {
                        self.check_deadlines();
                    } else if !self.put_off_settling() {
                        break;
                    }
                }
            }
        }
        if let Some(entry) = &self.sandbox {
            entry.close().await;
        }
        self.settle();
    }

    fn next_wake(&self) -> Option<Instant> {
        match self.phase {
            Phase::Running => {
                let deadline = self.timeout_at().into_iter().chain(self.idle_at()).min()?;
                Some(deadline.max(self.catching_up_until))
            }
            Phase::Draining { until } => Some(until.min(Instant::now() + DRAIN_POLL)),
            Phase::Lingering => None,
            Phase::Stopping { settle_at } => Some(settle_at),
        }
    }

    fn timeout_at(&self) -> Option<Instant> {
        self.shared.started.checked_add(self.settings.timeout?)
    }

    fn idle_at(&self) -> Option<Instant> {
        let limit = self.settings.idle_timeout?;
        self.shared.idle_since().checked_add(limit)
    }

    fn check_deadlines(&mut self) {
        let now = Instant::now();
        let is_due = |deadline: Option<Instant>| deadline.is_some_and(|deadline| deadline <= now);
        if let Phase::Draining { until } = self.phase {
            let held = self.outputs.iter().any(OutputWatch::is_held);
            if !held || until <= now {
                self.drained = !held;
                self.stop(self.settings.kill_grace);
            }
        } else if self.catch_ups < MAX_CATCH_UPS && self.tree.has_unseen_change() {
            // After the host was stopped or starved, timers fire before descriptors are looked at.
            (self.catching_up_until, self.catch_ups) = (now + CATCH_UP_POLL, self.catch_ups + 1);
        } else if is_due(self.timeout_at()) {
            self.stop_for(Reason::Timeout);
        } else if self.outputs.iter().any(OutputWatch::has_unread_bytes) {
            // It is the reader that is slow, not the command.
            self.shared.note_activity();
        } else if is_due(self.idle_at()) {
            self.stop_for(Reason::Idle);
        }
    }

    /// A host that stood still has not seen the tree's end, and without a keeper has not sent its SIGKILL. Works once.
    fn put_off_settling(&mut self) -> bool {
        let is_late = matches!(self.phase, Phase::Stopping { settle_at } if settle_at.elapsed() > STANDSTILL);
        self.phase = Phase::Stopping { settle_at: Instant::now() + SETTLE_LIMIT };
        is_late && !std::mem::replace(&mut self.settling_put_off, true)
    }

    fn command_exited(&mut self, status: Status) {
        self.publish(status);
        match (self.phase, self.settings.after_exit) {
            (Phase::Running, AfterExit::Linger) => self.phase = Phase::Lingering,
            (Phase::Running, AfterExit::Drain(limit)) => {
                let until = Instant::now() + limit;
                self.phase = Phase::Draining { until: self.timeout_at().map_or(until, |timeout| timeout.min(until)) };
                self.check_deadlines();
            }
            _ => {}
        }
    }

    fn serve(&mut self, request: Request) {
        match request {
            Request::Stop => self.stop(self.settings.kill_grace),
            Request::Kill => self.stop(Duration::ZERO),
            Request::Signal(signal) => self.tree.signal(signal),
            Request::Pause(done) => {
                self.paused = Some(self.shared.suspend_idle());
                self.awaiting_obedience.push_back(done);
                self.tree.pause();
            }
            Request::Resume(done) => {
                self.paused = None;
                self.awaiting_obedience.push_back(done);
                self.tree.resume();
            }
        }
    }

    fn stop_for(&mut self, reason: Reason) {
        let _ = self.shared.cause.set(reason);
        self.stop(self.settings.kill_grace);
    }

    /// There is no grace, since the tree would go on growing through it.
    fn kill_for(&mut self, excess: Excess) {
        let _ = self.shared.excess.set(excess);
        let _ = self.shared.cause.set(excess.reason());
        self.stop(Duration::ZERO);
    }

    fn stop(&mut self, grace: Duration) {
        let settle_at = Instant::now() + grace + SETTLE_LIMIT;
        if matches!(self.phase, Phase::Stopping { settle_at: earlier } if earlier <= settle_at) {
            return;
        }
        self.phase = Phase::Stopping { settle_at };
        self.tree.stop(grace);
    }

    fn publish(&self, status: Status) -> (Reason, Status) {
        let own_end = if status.code.is_some() { Reason::Exited } else { Reason::Signaled };
        let reason = self.shared.reason(*self.shared.cause.get_or_init(|| own_end));
        let _ = self.shared.status.set(status);
        (reason, self.shared.status.get().copied().unwrap_or(status))
    }

    fn settle(&mut self) {
        let Ended { status, resources, cleanup } = self.tree.finish();
        let (reason, status) = self.publish(status.unwrap_or_default());
        let drained = self.drained && (cleanup.confirmed || !self.outputs.iter().any(OutputWatch::is_held));
        let (pid, duration) = (self.shared.pid, self.shared.started.elapsed());
        let sandbox = self.sandbox.take().map(|entry| entry.report(self.shared.started));
        let _ = self.shared.exit.set(Exit { reason, status, pid, duration, resources, cleanup, sandbox, drained });
    }
}

/// After a panic the tree must still end, and those who wait must still be answered.
impl Drop for Supervisor {
    fn drop(&mut self) {
        if !self.shared.exit.initialized() {
            // A second panic that left this function would abort the host.
            let _ = catch_unwind(AssertUnwindSafe(|| self.tree.stop(Duration::ZERO)));
            self.settle();
        }
    }
}
