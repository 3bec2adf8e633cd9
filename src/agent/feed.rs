//! Hands a turn's events, and then its result, to a consumer that pulls them in batches.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::error::AgentError;
use crate::events::Event;

/// With this much waiting for the consumer, the CLI's output is no longer read.
const MAX_WAITING_BYTES: usize = 256 * 1024;
/// Waking the consumer costs it more than an event does, so the events of all feeds leave together, on this beat.
const BATCH_INTERVAL: Duration = Duration::from_millis(10);

pub fn feed<T>() -> (Producer<T>, Consumer<T>) {
    let state = State {
        events: Vec::new(),
        bytes: 0,
        result: None,
        ended: false,
        abandoned: false,
        next_batch: Instant::now(),
    };
    let shared = Arc::new(Shared { state: Mutex::new(state), filled: Notify::new(), stirred: Notify::new() });
    (Producer(Arc::clone(&shared)), Consumer(shared))
}

fn next_beat() -> Instant {
    static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
    let (first, now) = (*FIRST, Instant::now());
    let past_beat = (now - first).as_nanos() % BATCH_INTERVAL.as_nanos();
    now + BATCH_INTERVAL - Duration::from_nanos(past_beat.try_into().unwrap_or(0))
}

struct Shared<T> {
    state: Mutex<State<T>>,
    filled: Notify,
    stirred: Notify,
}

struct State<T> {
    events: Vec<Event>,
    bytes: usize,
    result: Option<T>,
    ended: bool,
    abandoned: bool,
    next_batch: Instant,
}

impl<T> Shared<T> {
    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Batch<T> {
    pub events: Vec<Event>,
    /// Only in the last batch.
    pub result: Option<T>,
}

pub struct Producer<T>(Arc<Shared<T>>);

impl<T> Producer<T> {
    pub fn push(&self, mut events: Vec<Event>) {
        if events.is_empty() || self.is_abandoned() {
            return;
        }
        let mut state = self.0.state();
        let is_first = state.events.is_empty();
        if is_first {
            state.next_batch = next_beat();
        }
        state.bytes += events.iter().map(Event::size).sum::<usize>();
        state.events.append(&mut events);
        if is_first || state.bytes >= MAX_WAITING_BYTES {
            self.0.filled.notify_one();
        }
    }

    pub fn has_room(&self) -> bool {
        let state = self.0.state();
        state.bytes < MAX_WAITING_BYTES || state.abandoned
    }

    pub fn is_abandoned(&self) -> bool {
        self.0.state().abandoned
    }

    /// Ends when the consumer has made room or has left.
    pub fn stirred(&self) -> impl Future<Output = ()> + use<T> {
        let shared = Arc::clone(&self.0);
        async move { shared.stirred.notified().await }
    }

    pub fn finish(self, result: T) {
        self.0.state().result = Some(result);
    }
}

impl<T> Drop for Producer<T> {
    fn drop(&mut self) {
        self.0.state().ended = true;
        self.0.filled.notify_one();
    }
}

/// Dropping it is leaving.
pub struct Consumer<T>(Arc<Shared<T>>);

impl<T> Consumer<T> {
    /// Waits for at least one event, or the result. One call at a time.
    pub async fn next(&self) -> Result<Batch<T>, AgentError> {
        loop {
            let due = {
                let mut state = self.0.state();
                let due = (!state.events.is_empty()).then_some(state.next_batch);
                if state.ended || state.bytes >= MAX_WAITING_BYTES || due.is_some_and(|due| due <= Instant::now()) {
                    return self.take(&mut state);
                }
                due
            };
            match due {
                Some(due) => drop(timeout_at(due, self.0.filled.notified()).await),
                None => self.0.filled.notified().await,
            }
        }
    }

    /// Tells the producer to stop. The result still comes.
    pub fn leave(&self) {
        self.0.state().abandoned = true;
        self.0.stirred.notify_one();
    }

    fn take(&self, state: &mut State<T>) -> Result<Batch<T>, AgentError> {
        if state.ended && state.result.is_none() {
            return Err(AgentError::NoResult);
        }
        if std::mem::take(&mut state.bytes) >= MAX_WAITING_BYTES {
            self.0.stirred.notify_one();
        }
        Ok(Batch { events: std::mem::take(&mut state.events), result: state.result.take() })
    }
}

impl<T> Drop for Consumer<T> {
    fn drop(&mut self) {
        self.leave();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_driver_that_panics_gives_its_consumer_an_error() {
        let (producer, consumer) = feed::<()>();
        tokio::spawn(async move {
            let _held = producer;
            panic!("a bug in a driver");
        });
        assert!(matches!(consumer.next().await, Err(AgentError::NoResult)));
    }
}
