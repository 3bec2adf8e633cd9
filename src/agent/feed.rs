//! Hands a turn's events, and then its result, to a consumer that pulls them in batches.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::bell::Bell;
use super::error::AgentError;
use crate::events::Event;

/// With this much waiting for the consumer, the CLI's output is no longer read.
const MAX_WAITING_BYTES: usize = 256 * 1024;

pub fn feed<T>() -> (Producer<T>, Consumer<T>) {
    let state = State { events: Vec::new(), bytes: 0, result: None, ended: false, abandoned: false, bell: None };
    let shared = Arc::new(Shared { state: Mutex::new(state), stirred: Notify::new() });
    (Producer(Arc::clone(&shared)), Consumer(shared))
}

struct Shared<T> {
    state: Mutex<State<T>>,
    stirred: Notify,
}

struct State<T> {
    events: Vec<Event>,
    bytes: usize,
    result: Option<T>,
    ended: bool,
    abandoned: bool,
    /// With the ticket by which this feed is known there.
    bell: Option<(Arc<Bell>, u32)>,
}

impl<T> State<T> {
    fn is_full(&self) -> bool {
        self.bytes >= MAX_WAITING_BYTES
    }

    fn announce(&self) {
        match &self.bell {
            Some((bell, ticket)) if self.ended || self.is_full() => bell.ring_urgently(*ticket),
            Some((bell, ticket)) if !self.events.is_empty() => bell.ring(*ticket),
            _ => {}
        }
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
        let mut state = self.0.state.lock();
        let is_first = state.events.is_empty();
        state.bytes += events.iter().map(Event::size).sum::<usize>();
        state.events.append(&mut events);
        if is_first || state.is_full() {
            state.announce();
        }
    }

    pub fn has_room(&self) -> bool {
        let state = self.0.state.lock();
        !state.is_full() || state.abandoned
    }

    pub fn is_abandoned(&self) -> bool {
        self.0.state.lock().abandoned
    }

    /// Ends when the consumer has made room or has left.
    pub fn stirred(&self) -> impl Future<Output = ()> + use<T> {
        let shared = Arc::clone(&self.0);
        async move { shared.stirred.notified().await }
    }

    pub fn finish(self, result: T) {
        self.0.state.lock().result = Some(result);
    }
}

impl<T> Drop for Producer<T> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.ended = true;
        state.announce();
    }
}

/// Dropping it is leaving.
pub struct Consumer<T>(Arc<Shared<T>>);

impl<T> Consumer<T> {
    /// Has `bell` rung for each batch, and for one that is waiting now.
    pub fn connect(&self, bell: &Arc<Bell>, ticket: u32) {
        let mut state = self.0.state.lock();
        state.bell = Some((Arc::clone(bell), ticket));
        state.announce();
    }

    pub fn has_ended(&self) -> bool {
        self.0.state.lock().ended
    }

    /// At least one event, or the result. `None` if there is neither yet.
    pub fn take(&self) -> Option<Result<Batch<T>, AgentError>> {
        let mut state = self.0.state.lock();
        if state.events.is_empty() && !state.ended {
            return None;
        }
        if std::mem::take(&mut state.bytes) >= MAX_WAITING_BYTES {
            self.0.stirred.notify_one();
        }
        let result = state.ended.then(|| state.result.take().ok_or(AgentError::NoResult)).transpose();
        Some(result.map(|result| Batch { events: std::mem::take(&mut state.events), result }))
    }

    /// Tells the producer to stop. The result still comes.
    pub fn leave(&self) {
        self.0.state.lock().abandoned = true;
        self.0.stirred.notify_one();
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
        let bell = Arc::default();
        consumer.connect(&bell, 7);
        bell.due().await;
        assert_eq!(bell.next_ticket(), Some(7));
        assert!(matches!(consumer.take(), Some(Err(AgentError::NoResult))));
    }
}
