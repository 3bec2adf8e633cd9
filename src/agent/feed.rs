//! Hands a turn's events, and then its result, to a consumer that pulls them in batches.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::error::AgentError;
use super::ready_queue::ReadyQueue;
use crate::events::Event;

/// With this much waiting for the consumer, the CLI's output is no longer read.
const MAX_WAITING_BYTES: usize = 256 * 1024;

pub fn feed<T>() -> (Producer<T>, Consumer<T>) {
    let state =
        State { events: VecDeque::new(), bytes: 0, result: None, ended: false, abandoned: false, ready_queue: None };
    let shared = Arc::new(Shared { state: Mutex::new(state), consumer_moved: Notify::new() });
    (Producer(Arc::clone(&shared)), Consumer(shared))
}

struct Shared<T> {
    state: Mutex<State<T>>,
    consumer_moved: Notify,
}

struct State<T> {
    events: VecDeque<Event>,
    bytes: usize,
    result: Option<T>,
    ended: bool,
    abandoned: bool,
    /// With the ticket by which this feed is known there.
    ready_queue: Option<(Arc<ReadyQueue>, u32)>,
}

impl<T> State<T> {
    fn is_full(&self) -> bool {
        self.bytes >= MAX_WAITING_BYTES
    }

    fn announce(&self) {
        match &self.ready_queue {
            Some((ready_queue, ticket)) if self.ended || self.is_full() => ready_queue.push_urgently(*ticket),
            Some((ready_queue, ticket)) if !self.events.is_empty() => ready_queue.push(*ticket),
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
    pub fn push(&self, events: Vec<Event>) {
        if events.is_empty() || self.is_abandoned() {
            return;
        }
        let mut state = self.0.state.lock();
        let is_first = state.events.is_empty();
        state.bytes += events.iter().map(Event::size).sum::<usize>();
        state.events.extend(events);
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
    pub fn consumer_moved(&self) -> impl Future<Output = ()> + use<T> {
        let shared = Arc::clone(&self.0);
        async move { shared.consumer_moved.notified().await }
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
    /// Puts `ticket` in the queue for each batch, and for one that is waiting now.
    pub fn connect(&self, ready_queue: &Arc<ReadyQueue>, ticket: u32) {
        let mut state = self.0.state.lock();
        state.ready_queue = Some((Arc::clone(ready_queue), ticket));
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
        // One frame can make far more than that, and the consumer reads a batch in one go.
        let (was_full, mut events, mut bytes) = (state.is_full(), Vec::new(), 0);
        while bytes < MAX_WAITING_BYTES
            && let Some(event) = state.events.pop_front()
        {
            bytes += event.size();
            events.push(event);
        }
        state.bytes -= bytes;
        if was_full && !state.is_full() {
            self.0.consumer_moved.notify_one();
        }
        if !state.events.is_empty() {
            state.announce();
            return Some(Ok(Batch { events, result: None }));
        }
        let result = state.ended.then(|| state.result.take().ok_or(AgentError::NoResult)).transpose();
        Some(result.map(|result| Batch { events, result }))
    }

    /// Tells the producer to stop. The result still comes.
    pub fn leave(&self) {
        self.0.state.lock().abandoned = true;
        self.0.consumer_moved.notify_one();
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
        let ready_queue = Arc::default();
        consumer.connect(&ready_queue, 7);
        ready_queue.due().await;
        assert_eq!(ready_queue.next_ticket(), Some(7));
        assert!(matches!(consumer.take(), Some(Err(AgentError::NoResult))));
    }
}
