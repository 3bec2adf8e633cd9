//! Reads a file on a thread of its own, which waits while its events are not taken.

use std::path::Path;

use tokio::sync::mpsc;

use super::read_file;
use super::readers::{Known, Listener};
use crate::agent::error::AgentError;
use crate::events::{Event, EventFilter, Summary, Tally};

const BATCH_BYTES: usize = 256 * 1024;

/// Blocks until all batches have been sent, or their receiver is closed. The summary then covers only what was read.
pub fn read(
    path: &Path,
    known: Known,
    filter: EventFilter,
    sender: mpsc::Sender<Vec<Event>>,
) -> Result<Summary, AgentError> {
    let mut batcher = Batcher { filter, batches: sender, events: Vec::new(), bytes: 0 };
    let summary = read_file(path, known, &mut batcher);
    batcher.send();
    summary
}

struct Batcher {
    filter: EventFilter,
    batches: mpsc::Sender<Vec<Event>>,
    events: Vec<Event>,
    bytes: usize,
}

impl Batcher {
    fn send(&mut self) {
        self.bytes = 0;
        drop(self.batches.blocking_send(std::mem::take(&mut self.events)));
    }
}

impl Listener for Batcher {
    fn filter(&self) -> EventFilter {
        self.filter
    }

    fn hear(&mut self, tally: &mut Tally) {
        for event in tally.events.drain(..) {
            self.bytes += event.size();
            self.events.push(event);
            if self.bytes >= BATCH_BYTES {
                self.send();
            }
        }
    }

    fn wants_more(&self) -> bool {
        !self.batches.is_closed()
    }
}
