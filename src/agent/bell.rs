//! Tells the consumer of many feeds which of them have a batch, and when to take those.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

/// Waking the consumer costs it more than many events do, so for events it is woken at most this often.
const INTERVAL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Bell {
    tickets: Mutex<VecDeque<u32>>,
    quiet_until: tokio::sync::Mutex<Option<Instant>>,
    rung: Notify,
    urgent: Notify,
}

impl Bell {
    pub fn ring(&self, ticket: u32) {
        self.tickets.lock().push_back(ticket);
        self.rung.notify_one();
    }

    /// For what must not wait for others: a result, or events that hold their CLI back.
    pub fn ring_urgently(&self, ticket: u32) {
        self.tickets.lock().push_back(ticket);
        self.hurry();
    }

    /// Makes it due at once.
    pub fn hurry(&self) {
        self.urgent.notify_one();
        self.rung.notify_one();
    }

    /// The first ring after a quiet time is due at once. It can return for a ticket that has been taken since.
    pub async fn due(&self) {
        let mut quiet_until = self.quiet_until.lock().await;
        self.rung.notified().await;
        if let Some(deadline) = *quiet_until {
            let _ = timeout_at(deadline, self.urgent.notified()).await;
        }
        *quiet_until = Some(Instant::now() + INTERVAL);
    }

    /// In the order of their rings. A feed can ring more than once for one batch.
    pub fn next_ticket(&self) -> Option<u32> {
        self.tickets.lock().pop_front()
    }
}
