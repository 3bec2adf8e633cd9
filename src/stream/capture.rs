//! Keeps a stream's bytes within a limit.

use super::boundary::{torn_end, torn_start};

/// What happens to a stream that passes its limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// Keeps the head, and the run is stopped.
    Kill,
    Head,
    Tail,
    /// Gives half of the limit to each end.
    HeadTail,
}

/// The head, and after it a ring that holds the tail, in one buffer that never passes the limit.
#[derive(Debug)]
pub struct Capture {
    overflow: Overflow,
    max_bytes: usize,
    head_bytes: usize,
    bytes: Vec<u8>,
    /// Where the tail's oldest byte is, counted from the end of the head.
    ring_start: usize,
    dropped_bytes: u64,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Captured {
    pub bytes: Vec<u8>,
    pub dropped_bytes: u64,
    /// Where in `bytes` the dropped ones were.
    pub gap_at: usize,
}

impl Capture {
    pub fn new(max_bytes: usize, overflow: Overflow) -> Self {
        let head_bytes = match overflow {
            Overflow::Kill | Overflow::Head => max_bytes,
            Overflow::Tail => 0,
            Overflow::HeadTail => max_bytes.div_ceil(2),
        };
        Self { overflow, max_bytes, head_bytes, bytes: Vec::new(), ring_start: 0, dropped_bytes: 0 }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        let fitting = chunk.len().min(self.max_bytes - self.bytes.len());
        if !self.make_room(fitting) {
            // Memory has run out, which would abort the host. What is held so far becomes the limit.
            self.max_bytes = self.bytes.len();
            self.head_bytes = self.head_bytes.min(self.max_bytes);
            return self.push(chunk);
        }
        let (fits, excess) = chunk.split_at(fitting);
        self.bytes.extend_from_slice(fits);
        self.dropped_bytes += excess.len() as u64;
        if !excess.is_empty() && self.head_bytes < self.max_bytes {
            self.overwrite_oldest(excess);
        }
    }

    /// Whether the policy is `Kill` and the limit has been passed.
    pub fn must_stop(&self) -> bool {
        self.overflow == Overflow::Kill && self.dropped_bytes > 0
    }

    pub fn finish(mut self) -> Captured {
        let gap_at = self.head_bytes.min(self.bytes.len());
        self.bytes[gap_at..].rotate_left(self.ring_start);
        Captured { bytes: self.bytes, dropped_bytes: self.dropped_bytes, gap_at }
    }

    fn make_room(&mut self, more: usize) -> bool {
        let needed = self.bytes.len() + more;
        let doubled = (self.bytes.capacity() * 2).clamp(needed, self.max_bytes);
        needed <= self.bytes.capacity() || self.bytes.try_reserve_exact(doubled - self.bytes.len()).is_ok()
    }

    fn overwrite_oldest(&mut self, excess: &[u8]) {
        let ring = &mut self.bytes[self.head_bytes..];
        let newest = &excess[excess.len().saturating_sub(ring.len())..];
        let (to_end, wrapped) = newest.split_at(newest.len().min(ring.len() - self.ring_start));
        ring[self.ring_start..][..to_end.len()].copy_from_slice(to_end);
        ring[..wrapped.len()].copy_from_slice(wrapped);
        self.ring_start = (self.ring_start + newest.len()) % ring.len();
    }
}

impl Captured {
    /// Also drops what is left of the UTF-8 characters that the gap cut through.
    #[must_use]
    pub fn with_whole_characters(mut self) -> Self {
        if self.dropped_bytes == 0 {
            return self;
        }
        let (head, tail) = self.bytes.split_at(self.gap_at);
        let (from, to) = (head.len() - torn_end(head), head.len() + torn_start(tail));
        self.bytes.drain(from..to);
        Self { bytes: self.bytes, dropped_bytes: self.dropped_bytes + (to - from) as u64, gap_at: from }
    }

    /// Bytes that are not UTF-8 become U+FFFD.
    pub fn into_text(self) -> String {
        String::from_utf8(self.with_whole_characters().bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }

    /// Decodes about `max_bytes` from the end as `into_text` would, and frees their memory. It must be at least 4.
    pub fn take_end(&mut self, max_bytes: usize) -> Vec<u16> {
        let cut = self.bytes.len().saturating_sub(max_bytes);
        let cut = if cut == 0 { 0 } else { cut + torn_start(&self.bytes[cut..]) };
        let mut units = vec![0; self.bytes.len() - cut + 1];
        let length = encoding_rs::mem::convert_utf8_to_utf16(&self.bytes[cut..], &mut units);
        units.truncate(length);
        self.bytes.truncate(cut);
        self.bytes.shrink_to_fit();
        units
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn overflows() -> impl Strategy<Value = Overflow> {
        proptest::sample::select(vec![Overflow::Kill, Overflow::Head, Overflow::Tail, Overflow::HeadTail])
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn keeps_the_ends_that_the_policy_names(chunks: Vec<Vec<u8>>, limit in 0..300_usize, overflow in overflows()) {
            let mut capture = Capture::new(limit, overflow);
            for chunk in &chunks {
                capture.push(chunk);
                prop_assert!(capture.bytes.capacity() <= limit);
            }
            let all = chunks.concat();
            let kept = all.len().min(limit);
            let head = match overflow {
                Overflow::Kill | Overflow::Head => kept,
                Overflow::Tail => 0,
                Overflow::HeadTail => kept.min(limit.div_ceil(2)),
            };
            let captured = capture.finish();
            prop_assert_eq!(captured.bytes, [&all[..head], &all[all.len() - (kept - head)..]].concat());
            prop_assert_eq!(captured.dropped_bytes, (all.len() - kept) as u64);
        }

        #[test]
        fn pieces_make_the_same_text_as_the_whole(
            bytes in proptest::collection::vec(proptest::sample::select(b"a\x80\x9f\xbf\xc3\xe2\xed\xf0\xff".to_vec()), 0..80),
            piece_bytes in 4..12_usize,
        ) {
            let whole: Vec<_> = String::from_utf8_lossy(&bytes).encode_utf16().collect();
            let (mut captured, mut units) = (Captured { bytes, ..Captured::default() }, Vec::new());
            while !captured.bytes.is_empty() {
                units.splice(..0, captured.take_end(piece_bytes));
            }
            prop_assert_eq!(units, whole);
        }

        #[test]
        fn a_cut_never_splits_a_character(text in "[aé€😀]{0,40}", limit in 0..60_usize, overflow in overflows()) {
            let mut capture = Capture::new(limit, overflow);
            capture.push(text.as_bytes());
            let captured = capture.finish().with_whole_characters();
            prop_assert!(std::str::from_utf8(&captured.bytes).is_ok());
            prop_assert_eq!(captured.bytes.len() as u64 + captured.dropped_bytes, text.len() as u64);
        }
    }
}
