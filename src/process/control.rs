//! The caller's handle on a running tree, and the state that it shares with the tree's supervisor.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::{SetOnce, mpsc, oneshot};
use tokio::time::Instant;

use super::{Excess, Exit, Reason, Signal, Status};

/// Every method is harmless once the tree is gone. When the last clone is dropped, the tree is stopped.
#[derive(Clone, Debug)]
pub struct Control {
    pub(super) shared: Arc<Shared>,
    requests: mpsc::UnboundedSender<Request>,
}

#[derive(Debug)]
pub(super) struct Shared {
    pub pid: i32,
    pub started: Instant,
    pub cause: OnceLock<Reason>,
    pub excess: OnceLock<Excess>,
    pub status: SetOnce<Status>,
    pub exit: SetOnce<Exit>,
    active_at_micros: AtomicU64,
    idle_suspensions: AtomicUsize,
}

#[derive(Debug)]
pub(super) enum Request {
    Stop,
    Kill,
    Signal(Signal),
    Pause(oneshot::Sender<()>),
    Resume(oneshot::Sender<()>),
}

impl Control {
    pub(super) fn new(pid: i32, started: Instant) -> (Self, mpsc::UnboundedReceiver<Request>) {
        let (requests, received) = mpsc::unbounded_channel();
        let shared = Shared {
            pid,
            started,
            cause: OnceLock::new(),
            excess: OnceLock::new(),
            status: SetOnce::new(),
            exit: SetOnce::new(),
            active_at_micros: AtomicU64::new(0),
            idle_suspensions: AtomicUsize::new(0),
        };
        (Self { shared: Arc::new(shared), requests }, received)
    }

    pub fn pid(&self) -> i32 {
        self.shared.pid
    }

    /// Ends the tree: the stop signal, the grace, then SIGKILL. `reason` counts only if it is the first.
    pub fn stop(&self, reason: Reason) {
        let _ = self.shared.cause.set(reason);
        self.ask(Request::Stop);
    }

    /// Ends the tree without a grace.
    pub fn kill(&self, reason: Reason) {
        let _ = self.shared.cause.set(reason);
        self.ask(Request::Kill);
    }

    /// Signals the command alone.
    pub fn signal(&self, signal: Signal) {
        self.ask(Request::Signal(signal));
    }

    /// Stops every member. The request is made at once, so calls take effect in their order, awaited or not.
    pub fn pause(&self) -> impl Future<Output = ()> + Send + use<> {
        self.ask_and_wait(Request::Pause)
    }

    pub fn resume(&self) -> impl Future<Output = ()> + Send + use<> {
        self.ask_and_wait(Request::Resume)
    }

    /// The idle clock stands still while the result lives, and then starts from zero.
    pub fn suspend_idle(&self) -> IdleSuspension {
        self.shared.suspend_idle()
    }

    /// Why the run is ending, once that is known. It is set by the time that `exited` returns.
    pub fn cause(&self) -> Option<Reason> {
        self.shared.cause.get().map(|first| self.shared.reason(*first))
    }

    /// The limit of its quota for which the tree was killed.
    pub fn excess(&self) -> Option<Excess> {
        self.shared.excess.get().copied()
    }

    /// The command's status, if it has ended.
    pub fn status(&self) -> Option<Status> {
        self.shared.status.get().copied()
    }

    /// The outcome, if the tree is gone.
    pub fn exit(&self) -> Option<Exit> {
        self.shared.exit.get().cloned()
    }

    /// Waits for the command to end.
    pub async fn exited(&self) -> Status {
        *self.shared.status.wait().await
    }

    /// Waits until the whole tree is gone.
    pub async fn finished(&self) -> Exit {
        self.shared.exit.wait().await.clone()
    }

    fn ask(&self, request: Request) {
        let _ = self.requests.send(request);
    }

    fn ask_and_wait(&self, request: fn(oneshot::Sender<()>) -> Request) -> impl Future<Output = ()> + Send + use<> {
        let (done, answer) = oneshot::channel();
        self.ask(request(done));
        async { answer.await.unwrap_or_default() }
    }
}

impl Shared {
    /// An excess outranks the command's own end: a fork bomb's first process exits at once, with 0.
    pub fn reason(&self, first: Reason) -> Reason {
        match (first, self.excess.get()) {
            (Reason::Exited | Reason::Signaled, Some(excess)) => excess.reason(),
            _ => first,
        }
    }

    pub fn note_activity(&self) {
        self.active_at_micros.store(self.started.elapsed().as_micros().try_into().unwrap_or(u64::MAX), SeqCst);
    }

    pub fn idle_since(&self) -> Instant {
        if self.idle_suspensions.load(SeqCst) > 0 {
            return Instant::now();
        }
        self.started + Duration::from_micros(self.active_at_micros.load(SeqCst))
    }

    pub fn suspend_idle(self: &Arc<Self>) -> IdleSuspension {
        self.idle_suspensions.fetch_add(1, SeqCst);
        IdleSuspension(Arc::clone(self))
    }
}

#[derive(Debug)]
#[must_use = "the idle clock runs again when this is dropped"]
pub struct IdleSuspension(Arc<Shared>);

impl Drop for IdleSuspension {
    fn drop(&mut self) {
        self.0.note_activity();
        self.0.idle_suspensions.fetch_sub(1, SeqCst);
    }
}
