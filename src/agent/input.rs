//! Writes to a CLI's input. The CLI may write much before it reads, so this has a task of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::sync::mpsc;

use crate::process::Input;

/// A CLI that leaves this much waiting, besides the write that is under way, does not read its input.
const MAX_WAITING_BYTES: usize = 64 * 1024 * 1024;

/// Dropping it closes the input, once all has been written.
pub struct InputQueue {
    writes: mpsc::UnboundedSender<Vec<u8>>,
    waiting_bytes: Arc<AtomicUsize>,
}

impl InputQueue {
    pub fn start(mut stdin: Input) -> Self {
        let (writes, mut waiting) = mpsc::unbounded_channel::<Vec<u8>>();
        let queue = Self { writes, waiting_bytes: Arc::default() };
        let waiting_bytes = Arc::clone(&queue.waiting_bytes);
        tokio::spawn(async move {
            while let Some(bytes) = waiting.recv().await {
                waiting_bytes.fetch_sub(bytes.capacity(), Relaxed);
                if !stdin.write_all(&bytes).await {
                    break;
                }
            }
        });
        queue
    }

    /// False if the CLI does not read.
    pub fn push(&self, bytes: Vec<u8>) -> bool {
        self.waiting_bytes.fetch_add(bytes.capacity(), Relaxed) < MAX_WAITING_BYTES && self.writes.send(bytes).is_ok()
    }
}
