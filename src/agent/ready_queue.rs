//! Tells the consumer of many feeds which of them have a batch, and when to take those.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

/// Waking the consumer costs it more than many events do, so for events it is woken at most this often.
const INTERVAL: Duration = Duration::from_millis(16);

#[derive(Default)]
pub struct ReadyQueue {
    tickets: Mutex<VecDeque<u32>>,
    quiet_until: tokio::sync::Mutex<Option<Instant>>,
    pushed: Notify,
    urgent: Notify,
}

impl ReadyQueue {
    pub fn push(&self, ticket: u32) {
        self.tickets.lock().push_back(ticket);
        self.pushed.notify_one();
    }

    /// For what must not wait for others: a result, or events that hold their CLI back.
    pub fn push_urgently(&self, ticket: u32) {
        self.tickets.lock().push_back(ticket);
        self.hurry();
    }

    /// Makes it due at once.
    pub fn hurry(&self) {
        self.urgent.notify_one();
        self.pushed.notify_one();
    }

    /// The first push after a quiet time is due at once. It can return for a ticket that has been taken since.
    pub async fn due(&self) {
        let mut quiet_until = self.quiet_until.lock().await;
        self.pushed.notified().await;
        if let Some(deadline) = *quiet_until {
            let _ = timeout_at(deadline, self.urgent.notified()).await;
        }
        *quiet_until = Some(Instant::now() + INTERVAL);
    }

    /// Oldest first. A feed can be queued more than once for one batch.
    pub fn next_ticket(&self) -> Option<u32> {
        self.tickets.lock().pop_front()
    }
}
