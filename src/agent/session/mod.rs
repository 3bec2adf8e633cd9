//! One process, many prompts.

mod driver;
mod opening;
mod requests;
mod turn;

use std::sync::Arc;

use tokio::sync::{Semaphore, TryAcquireError, mpsc, oneshot, watch};

pub use requests::Question;
use turn::Prompt;
pub use turn::TurnResult;

use super::error::AgentError;
use super::feed::{Consumer, feed};
use super::launch::launch;
use super::options::{AgentOptions, Mode};
use super::permission::Decision;
use crate::events::EventFilter;
use crate::process::{Exit, Settings};

const MAX_QUEUED_TURNS: usize = 1000;
/// A prompt counts as one turn for each of these that it begins.
const BYTES_OF_A_TURN: usize = 256 * 1024;

/// An order's sender is dropped once it has been carried out.
type Done = oneshot::Sender<()>;

enum Order {
    Prompt(Prompt),
    Interrupt(Done),
    Answer { question: u32, decision: Decision, warning: Option<String> },
    Pause(Done),
    Resume(Done),
    Close,
}

/// A live CLI. Dropping this closes it.
pub struct Session {
    pub id: String,
    pub pid: i32,
    orders: mpsc::UnboundedSender<Order>,
    queue_slots: Arc<Semaphore>,
    exit: watch::Receiver<Option<Exit>>,
}

impl Session {
    /// Starts the CLI and waits until it can take a prompt. Requests that go beyond `access` come as questions.
    pub async fn open(
        options: AgentOptions,
        settings: Settings,
    ) -> Result<(Self, mpsc::Receiver<Question>), AgentError> {
        let (launch, id) = opening::await_handshake(launch(&options, settings, Mode::Session).await?).await?;
        let pid = launch.cli.control().pid();
        let (orders, order_queue) = mpsc::unbounded_channel();
        let (requests, questions) = requests::Requests::new();
        let (report_exit, exit) = watch::channel(None);
        tokio::spawn(async move { report_exit.send_replace(Some(driver::drive(launch, order_queue, requests).await)) });
        Ok((Self { id, pid, orders, queue_slots: Arc::new(Semaphore::new(MAX_QUEUED_TURNS)), exit }, questions))
    }

    /// Queues a turn. A consumer that leaves interrupts that turn alone.
    pub fn prompt(&self, text: String, filter: EventFilter) -> Result<Consumer<TurnResult>, AgentError> {
        let slots = text.len().div_ceil(BYTES_OF_A_TURN).clamp(1, MAX_QUEUED_TURNS).try_into().unwrap_or(u32::MAX);
        let slot = Arc::clone(&self.queue_slots).try_acquire_many_owned(slots).map_err(|error| match error {
            TryAcquireError::Closed => AgentError::SessionClosed,
            TryAcquireError::NoPermits => AgentError::TooManyTurns(MAX_QUEUED_TURNS),
        })?;
        let (producer, consumer) = feed();
        let prompt = Prompt { text, filter, producer, _slot: slot };
        self.orders.send(Order::Prompt(prompt)).map_err(|_| AgentError::SessionClosed)?;
        Ok(consumer)
    }

    pub fn answer(&self, question: u32, decision: Decision, warning: Option<String>) {
        drop(self.orders.send(Order::Answer { question, decision, warning }));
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
        async move { exit.wait_for(Option::is_some).await.ok().and_then(|exit| *exit).ok_or(AgentError::NoResult) }
    }

    /// Sends at once, so that orders keep the order of the calls.
    fn order(&self, order: fn(Done) -> Order) -> impl Future<Output = ()> + use<> {
        let (done, carried_out) = oneshot::channel();
        drop(self.orders.send(order(done)));
        async move { drop(carried_out.await) }
    }
}
