//! Output that waits to be collected: chunks from both pipes, in order, within a count and a size.

use std::collections::VecDeque;
use std::time::{Duration, Instant, SystemTime};

/// After each collection, a full backlog waits this long for the next before it drops anything.
const PATIENCE: Duration = Duration::from_secs(2);

/// A flood can fill megabytes before its collector's first turn. From this size up, creation counts as a collection.
const FLOOD_BYTES: usize = 1024 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub source: Source,
    pub text: String,
    /// When it was read, in ISO 8601. It is text because a restored chunk brings its own.
    pub at: String,
}

impl Chunk {
    pub fn now(source: Source, text: String) -> Self {
        Self { source, text, at: humantime::format_rfc3339_millis(SystemTime::now()).to_string() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Caps {
    pub chunks: usize,
    pub bytes: usize,
}

#[derive(Debug)]
pub struct Backlog {
    caps: Caps,
    chunks: VecDeque<Chunk>,
    bytes: usize,
    truncated: bool,
    created: Instant,
    collected: Option<Instant>,
}

impl Backlog {
    pub fn new(caps: Caps) -> Self {
        Self { caps, chunks: VecDeque::new(), bytes: 0, truncated: false, created: Instant::now(), collected: None }
    }

    /// Until when a chunk of this size should be held back. `None` if it fits, or if nobody is coming to make room.
    pub fn hold_until(&self, bytes: usize) -> Option<Instant> {
        if self.chunks.is_empty() || (self.chunks.len() < self.caps.chunks && self.bytes + bytes <= self.caps.bytes) {
            return None;
        }
        let collected = self.collected.or((self.bytes >= FLOOD_BYTES).then_some(self.created))?;
        Some(collected + PATIENCE).filter(|deadline| *deadline > Instant::now())
    }

    /// Adds the newest chunk, and drops the oldest until both caps hold.
    pub fn push(&mut self, chunk: Chunk) {
        let chunk = self.admit(chunk);
        self.chunks.push_back(chunk);
        self.evict();
    }

    /// Hands over everything. It then no longer counts against the caps.
    pub fn collect(&mut self) -> VecDeque<Chunk> {
        self.collected = Some(Instant::now());
        self.bytes = 0;
        std::mem::take(&mut self.chunks)
    }

    /// Takes back collected chunks, as the oldest.
    pub fn restore(&mut self, chunks: impl DoubleEndedIterator<Item = Chunk>) {
        for chunk in chunks.rev() {
            let chunk = self.admit(chunk);
            self.chunks.push_front(chunk);
        }
        self.evict();
    }

    /// Whether anything was ever dropped.
    pub fn truncated(&self) -> bool {
        self.truncated
    }

    /// Counts a chunk in. One that is too large by itself keeps its last whole characters.
    fn admit(&mut self, mut chunk: Chunk) -> Chunk {
        if chunk.text.len() > self.caps.bytes {
            let excess = chunk.text.len() - self.caps.bytes;
            chunk.text = (excess..).find_map(|start| chunk.text.get(start..)).unwrap_or_default().to_owned();
            self.truncated = true;
        }
        self.bytes += chunk.text.len();
        chunk
    }

    fn evict(&mut self) {
        while (self.chunks.len() > self.caps.chunks || self.bytes > self.caps.bytes)
            && let Some(oldest) = self.chunks.pop_front()
        {
            self.bytes -= oldest.text.len();
            self.truncated = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunk(text: &str) -> Chunk {
        Chunk { source: Source::Stdout, text: text.to_owned(), at: String::new() }
    }

    fn texts(backlog: &mut Backlog) -> Vec<String> {
        backlog.collect().into_iter().map(|chunk| chunk.text).collect()
    }

    #[test]
    fn what_was_collected_no_longer_counts() {
        let mut backlog = Backlog::new(Caps { chunks: 1, bytes: 4 });
        for text in ["abcd", "efgh", "ijkl"] {
            backlog.push(chunk(text));
            assert_eq!(texts(&mut backlog), [text]);
        }
        assert!(!backlog.truncated());
    }

    #[test]
    fn a_chunk_over_the_cap_keeps_its_last_whole_characters() {
        let mut backlog = Backlog::new(Caps { chunks: 9, bytes: 5 });
        backlog.push(chunk("a€€"));
        assert_eq!(texts(&mut backlog), ["€"]);
        assert!(backlog.truncated());
    }

    #[test]
    fn a_full_backlog_waits_only_for_a_recent_collector() {
        let mut backlog = Backlog::new(Caps { chunks: 9, bytes: 4 });
        backlog.push(chunk("abc"));
        assert_eq!(backlog.hold_until(2), None);

        backlog.collected = Some(Instant::now() + Duration::from_secs(600));
        assert_eq!(backlog.hold_until(1), None);
        assert!(backlog.hold_until(2).is_some());

        backlog.collected = Instant::now().checked_sub(PATIENCE);
        assert_eq!(backlog.hold_until(2), None);
    }
}
