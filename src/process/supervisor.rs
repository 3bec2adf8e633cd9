//! The task that owns a running tree. It keeps the deadlines, passes on requests, and always settles.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::cgroup::Leaf;
use super::control::{IdleSuspension, Request, Shared};
use super::pipes::OutputWatch;
use super::protocol::Order;
use super::tree::{Ended, News, Tree};
use super::{AfterExit, Cleanup, Containment, Exit, Reason, Settings, Status};

/// How long after SIGKILL a run settles even though something is still alive.
const SETTLE_LIMIT: Duration = Duration::from_secs(5);

/// A pipe that nobody is reading gives no sign when its last writer goes.
const DRAIN_POLL: Duration = Duration::from_millis(5);

pub(super) struct Supervisor {
    tree: Tree,
    leaf: Option<Leaf>,
    containment: Containment,
    settings: Settings,
    shared: Arc<Shared>,
    outputs: Vec<OutputWatch>,
    phase: Phase,
    drained: bool,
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
    pub fn new(
        (tree, containment, leaf): (Tree, Containment, Option<Leaf>),
        settings: Settings,
        shared: Arc<Shared>,
        outputs: Vec<OutputWatch>,
    ) -> Self {
        let (phase, awaiting_obedience) = (Phase::Running, VecDeque::new());
        Self {
            tree,
            leaf,
            containment,
            settings,
            shared,
            outputs,
            phase,
            drained: true,
            paused: None,
            awaiting_obedience,
        }
    }

    pub async fn supervise(mut self, mut requests: mpsc::UnboundedReceiver<Request>) {
        let cancel = self.settings.cancel.clone();
        let ended = loop {
            let wake_at = self.next_wake();
            let stopping = matches!(self.phase, Phase::Stopping { .. });
            tokio::select! {
                // A command that has ended by itself has not timed out, however late this task runs.
                biased;
                news = self.tree.news(self.leaf.as_ref()) => match news {
                    News::Ended(ended) => break ended,
                    News::Exited(status) => self.command_exited(status).await,
                    News::Obeyed => drop(self.awaiting_obedience.pop_front()),
                    #[cfg(target_os = "linux")]
                    News::KeeperLost => self.stop(Duration::ZERO).await,
                },
                () = cancel.cancelled(), if !stopping => self.stop_for(Reason::Aborted).await,
                Some(request) = requests.recv() => self.serve(request).await,
                () = sleep_until(wake_at.unwrap_or(self.shared.started)), if wake_at.is_some() => {
                    if stopping {
                        break self.tree.so_far();
                    }
                    self.check_deadlines().await;
                }
            }
        };
        self.settle(ended);
    }

    fn next_wake(&self) -> Option<Instant> {
        match self.phase {
            Phase::Running => self.timeout_at().into_iter().chain(self.idle_at()).min(),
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

    async fn check_deadlines(&mut self) {
        let now = Instant::now();
        let is_due = |deadline: Option<Instant>| deadline.is_some_and(|deadline| deadline <= now);
        if let Phase::Draining { until } = self.phase {
            let held = self.outputs.iter().any(OutputWatch::is_held);
            if !held || until <= now {
                self.drained = !held;
                self.stop(self.settings.kill_grace).await;
            }
        } else if is_due(self.timeout_at()) {
            self.stop_for(Reason::Timeout).await;
        } else if self.outputs.iter().any(OutputWatch::has_unread_bytes) {
            // It is the reader that is slow, not the command.
            self.shared.note_activity();
        } else if is_due(self.idle_at()) {
            self.stop_for(Reason::Idle).await;
        }
    }

    async fn command_exited(&mut self, status: Status) {
        self.publish(status);
        match (self.phase, self.settings.after_exit) {
            (Phase::Running, AfterExit::Linger) => self.phase = Phase::Lingering,
            (Phase::Running, AfterExit::Drain(limit)) => {
                let until = Instant::now() + limit;
                self.phase = Phase::Draining { until: self.timeout_at().map_or(until, |timeout| timeout.min(until)) };
                self.check_deadlines().await;
            }
            _ => {}
        }
    }

    async fn serve(&mut self, request: Request) {
        match request {
            Request::Stop => self.stop(self.settings.kill_grace).await,
            Request::Kill => self.stop(Duration::ZERO).await,
            Request::Signal(signal) => self.order(Order::Signal(signal.number())).await,
            Request::Pause(done) => {
                self.paused = Some(self.shared.suspend_idle());
                self.awaiting_obedience.push_back(done);
                self.order(Order::Pause).await;
            }
            Request::Resume(done) => {
                self.paused = None;
                self.awaiting_obedience.push_back(done);
                self.order(Order::Resume).await;
            }
        }
    }

    async fn stop_for(&mut self, reason: Reason) {
        let _ = self.shared.cause.set(reason);
        self.stop(self.settings.kill_grace).await;
    }

    async fn stop(&mut self, grace: Duration) {
        let settle_at = Instant::now() + grace + SETTLE_LIMIT;
        if matches!(self.phase, Phase::Stopping { settle_at: earlier } if earlier <= settle_at) {
            return;
        }
        self.phase = Phase::Stopping { settle_at };
        let grace_ms = grace.as_millis().try_into().unwrap_or(i64::MAX);
        self.order(Order::Stop { signal: self.settings.stop_signal.number(), grace_ms }).await;
    }

    async fn order(&mut self, order: Order) {
        self.tree.order(order, self.leaf.as_ref()).await;
    }

    fn publish(&self, status: Status) -> (Reason, Status) {
        let reason = *self.shared.cause.get_or_init(|| status.reason());
        let _ = self.shared.status.set(status);
        (reason, self.shared.status.get().copied().unwrap_or(status))
    }

    fn settle(&mut self, Ended { status, resources, killed, emptied, confirmed }: Ended) {
        let leaf = self.leaf.take();
        if let Some(leaf) = leaf.as_ref().filter(|_| !emptied) {
            leaf.kill();
        }
        let cleanup = Cleanup { containment: self.containment, cgroup: leaf.is_some(), emptied, confirmed, killed };
        drop(leaf);
        let (reason, status) = self.publish(status.unwrap_or_default());
        let drained = self.drained && (confirmed || !self.outputs.iter().any(OutputWatch::is_held));
        let (pid, duration) = (self.shared.pid, self.shared.started.elapsed());
        let _ = self.shared.exit.set(Exit { reason, status, pid, duration, resources, cleanup, drained });
    }
}

/// After a panic the lifeline closes, which ends the tree, and those who wait must still be answered.
impl Drop for Supervisor {
    fn drop(&mut self) {
        if !self.shared.exit.initialized() {
            self.settle(self.tree.so_far());
        }
    }
}
