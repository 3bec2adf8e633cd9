//! One process, many prompts.

mod driver;
mod opening;
mod turn;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, TryAcquireError, mpsc, oneshot, watch};

use turn::QueuedTurn;
pub use turn::TurnResult;

use super::adapter::Adapter;
use super::error::AgentError;
use super::feed::{Consumer, feed};
use super::launch::launch;
use super::options::AgentOptions;
use super::prompt::{Prompt, TurnRequest};
use super::questions::Asker;
use crate::process::{Exit, Settings};

const MAX_QUEUED_TURNS: usize = 1000;
/// A prompt counts as one turn for each of these that it begins.
const BYTES_OF_A_TURN: usize = 256 * 1024;

/// An order's sender is dropped once it has been carried out.
type Done = oneshot::Sender<()>;

enum Order {
    Queue(QueuedTurn),
    Abort(u32),
    Steer(Prompt, OwnedSemaphorePermit, oneshot::Sender<Result<(), AgentError>>),
    Interrupt(Done),
    Pause(Done),
    Resume(Done),
    Close,
}

/// A live CLI. Dropping this closes it.
pub struct Session {
    pub id: String,
    pub pid: i32,
    agent: &'static dyn Adapter,
    orders: mpsc::UnboundedSender<Order>,
    queue_slots: Arc<Semaphore>,
    exit: watch::Receiver<Option<Exit>>,
}

impl Session {
    /// Starts the CLI and waits until it can take a prompt.
    pub async fn open(options: AgentOptions, settings: Settings, asker: Asker) -> Result<Self, AgentError> {
        let (agent, reports_background_turns) = (options.agent, options.reports_background_turns);
        let (launch, id) = opening::await_handshake(launch(options, settings, None, asker).await?).await?;
        let pid = launch.cli.control().pid();
        let (orders, order_queue) = mpsc::unbounded_channel();
        let (report_exit, exit) = watch::channel(None);
        let driving = Box::pin(driver::drive(launch, order_queue, reports_background_turns));
        tokio::spawn(async move { report_exit.send_replace(Some(driving.await)) });
        Ok(Self { id, pid, agent, orders, queue_slots: Arc::new(Semaphore::new(MAX_QUEUED_TURNS)), exit })
    }

    /// Queues a turn, under a number of the caller's choice. A consumer that leaves interrupts that turn alone.
    pub fn prompt(
        &self,
        number: u32,
        request: TurnRequest,
        timeout: Option<Duration>,
    ) -> Result<Consumer<TurnResult>, AgentError> {
        self.agent.check_turn(&request)?;
        let ((producer, consumer), slots) = (feed(), self.slots_for(&request.prompt)?);
        let turn = QueuedTurn { number, request, timeout, producer, slots };
        self.orders.send(Order::Queue(turn)).map_err(|_| AgentError::SessionClosed)?;
        Ok(consumer)
    }

    /// Ends that turn, whether it is running or still queued.
    pub fn abort(&self, number: u32) {
        drop(self.orders.send(Order::Abort(number)));
    }

    /// The future ends when the running turn has taken the message on.
    pub fn steer(&self, message: Prompt) -> Result<impl Future<Output = Result<(), AgentError>> + use<>, AgentError> {
        let ((reply, replied), slots) = (oneshot::channel(), self.slots_for(&message)?);
        drop(self.orders.send(Order::Steer(message, slots, reply)));
        Ok(async move { replied.await.unwrap_or(Err(AgentError::SessionClosed)) })
    }

    /// Ends the current turn, if there is one. The future ends when the turn has.
    pub fn interrupt(&self) -> impl Future<Output = ()> + use<> {
        self.order(Order::Interrupt)
    }

    pub fn pause(&self) -> impl Future<Output = ()> + use<> {
        self.order(Order::Pause)
    }

    pub fn resume(&self) -> impl Future<Output = ()> + use<> {
        self.order(Order::Resume)
    }

    pub fn close(&self) {
        self.queue_slots.close();
        drop(self.orders.send(Order::Close));
    }

    /// Ends when the CLI's tree is gone.
    pub fn exited(&self) -> impl Future<Output = Result<Exit, AgentError>> + use<> {
        let mut exit = self.exit.clone();
        async move { exit.wait_for(Option::is_some).await.ok().and_then(|exit| exit.clone()).ok_or(AgentError::NoResult) }
    }

    fn slots_for(&self, prompt: &Prompt) -> Result<OwnedSemaphorePermit, AgentError> {
        let slots = prompt.size().div_ceil(BYTES_OF_A_TURN).clamp(1, MAX_QUEUED_TURNS).try_into().unwrap_or(u32::MAX);
        Arc::clone(&self.queue_slots).try_acquire_many_owned(slots).map_err(|error| match error {
            TryAcquireError::Closed => AgentError::SessionClosed,
            TryAcquireError::NoPermits => AgentError::TooManyTurns(MAX_QUEUED_TURNS),
        })
    }

    /// Sends at once, so that orders keep the order of the calls.
    fn order(&self, order: fn(Done) -> Order) -> impl Future<Output = ()> + use<> {
        let (done, carried_out) = oneshot::channel();
        drop(self.orders.send(order(done)));
        async move { drop(carried_out.await) }
    }
}
