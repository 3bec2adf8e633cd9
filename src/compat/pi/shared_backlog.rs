//! A worker's backlog, shared between the task that fills it and the caller that collects from it.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use super::backlog::{Backlog, Caps, Chunk};

#[derive(Clone)]
pub struct SharedBacklog(Arc<Shared>);

struct Shared {
    backlog: Mutex<Backlog>,
    collected: Notify,
}

impl SharedBacklog {
    pub fn new(caps: Caps) -> Self {
        Self(Arc::new(Shared { backlog: Backlog::new(caps).into(), collected: Notify::new() }))
    }

    pub fn lock(&self) -> MutexGuard<'_, Backlog> {
        self.0.backlog.lock()
    }

    pub fn collect(&self) -> VecDeque<Chunk> {
        let chunks = self.lock().collect();
        self.0.collected.notify_one();
        chunks
    }

    /// While somebody keeps collecting, a full backlog slows the worker and drops nothing.
    pub(super) async fn put_when_there_is_room(&self, chunk: Chunk) {
        loop {
            let Some(deadline) = self.lock().hold_until(chunk.text.len()) else { break };
            let _ = tokio::time::timeout_at(deadline.into(), self.0.collected.notified()).await;
        }
        self.lock().push(chunk);
    }
}
