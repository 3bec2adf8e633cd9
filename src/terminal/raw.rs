//! The output that has not been handed to a reader of raw bytes.

use std::collections::VecDeque;

const MAX_BYTES: usize = 1024 * 1024;

/// With a reader, the command has to wait for room. Without one, the oldest bytes make room.
#[derive(Debug)]
pub struct Raw {
    bytes: VecDeque<u8>,
    pub has_reader: bool,
}

impl Raw {
    /// It begins as if it had a reader, so that nothing is lost before the caller has had its chance to become one.
    pub fn new() -> Self {
        Self { bytes: VecDeque::new(), has_reader: true }
    }

    pub fn has_room(&self) -> bool {
        !self.has_reader || self.bytes.len() < MAX_BYTES
    }

    pub fn push(&mut self, chunk: &[u8]) {
        if !self.has_reader {
            let excess = (self.bytes.len() + chunk.len()).saturating_sub(MAX_BYTES);
            self.bytes.drain(..excess.min(self.bytes.len()));
        }
        self.bytes.extend(chunk);
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes).into()
    }

    pub fn size_in_bytes(&self) -> usize {
        self.bytes.capacity()
    }
}
