//! The latest text of a job or a terminal, addressed by offsets into all that there ever was.

use std::collections::VecDeque;
use std::ops::Range;

use super::boundary;

#[derive(Debug)]
pub struct Log {
    max_bytes: usize,
    kept: VecDeque<u8>,
    /// The offset of the first kept byte.
    start: u64,
    ended: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub bytes: Vec<u8>,
    /// Where the next read continues. Never below the offset that was asked for.
    pub next: u64,
    /// How much was lost between the offset that was asked for and `bytes`.
    pub dropped_bytes: u64,
}

impl Log {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, kept: VecDeque::new(), start: 0, ended: false }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        let excess = (self.kept.len() + chunk.len()).saturating_sub(self.max_bytes);
        let from_kept = excess.min(self.kept.len());
        self.kept.drain(..from_kept);
        self.kept.extend(&chunk[excess - from_kept..]);
        self.start += excess as u64;
    }

    pub fn end(&mut self) {
        self.ended = true;
        self.kept.shrink_to_fit();
    }

    pub fn size_in_bytes(&self) -> usize {
        self.kept.capacity()
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Whether a reader at `since` has no reason to wait.
    pub fn has_news(&self, since: u64) -> bool {
        self.ended || self.start + self.readable_len() as u64 > since
    }

    pub fn read(&self, since: u64) -> Excerpt {
        let end = self.readable_len();
        let from = usize::try_from(since.saturating_sub(self.start)).map_or(end, |from| from.min(end));
        let mut bytes = self.copy(from..end);
        let torn = if since < self.start { boundary::torn_start(&bytes) } else { 0 };
        bytes.drain(..torn);
        Excerpt {
            bytes,
            next: since.max(self.start + end as u64),
            dropped_bytes: self.start.saturating_sub(since) + torn as u64,
        }
    }

    /// Half a character is held back while its other half may still come.
    fn readable_len(&self) -> usize {
        let len = self.kept.len();
        if self.ended {
            return len;
        }
        len - boundary::torn_end(&self.copy(len.saturating_sub(boundary::MAX_TORN_BYTES)..len))
    }

    fn copy(&self, Range { start, end }: Range<usize>) -> Vec<u8> {
        let (older, newer) = self.kept.as_slices();
        let seam = older.len();
        [&older[start.min(seam)..end.min(seam)], &newer[start.max(seam) - seam..end.max(seam) - seam]].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(bytes: &[u8], next: u64, dropped_bytes: u64) -> Excerpt {
        Excerpt { bytes: bytes.to_vec(), next, dropped_bytes }
    }

    #[test]
    fn text_and_dropped_bytes_add_up_to_the_distance_read() {
        let stream = "aé€🎉".repeat(40);
        for (size, every) in [(1, 1), (1, 30), (7, 1), (7, 4), (50, 1)] {
            let (mut log, mut since) = (Log::new(16), 0);
            for (index, chunk) in stream.as_bytes().chunks(size).enumerate() {
                log.push(chunk);
                if index % every == 0 {
                    let Excerpt { bytes, next, dropped_bytes } = log.read(since);
                    assert_eq!(
                        bytes,
                        stream.as_bytes()[usize::try_from(since + dropped_bytes).unwrap()..next.try_into().unwrap()]
                    );
                    since = next;
                }
            }
        }
    }

    #[test]
    fn half_a_character_is_no_news_until_the_log_ends() {
        let mut log = Log::new(16);
        log.push(b"a\xe2\x82");
        assert_eq!(log.read(0), excerpt(b"a", 1, 0));
        assert!(!log.has_news(1));
        log.end();
        assert_eq!(log.read(1), excerpt(b"\xe2\x82", 3, 0));
    }

    #[test]
    fn an_offset_past_the_end_is_not_taken_back() {
        let mut log = Log::new(16);
        log.push(b"abc");
        assert_eq!(log.read(99), excerpt(b"", 99, 0));
    }
}
