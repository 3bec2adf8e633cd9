//! Leaves lines out of a stream by how they start, whatever their length.

use memchr::memchr;

#[derive(Debug)]
pub struct LineOmitter {
    prefix: &'static [u8],
    state: State,
}

#[derive(Clone, Copy, Debug)]
enum State {
    /// The line so far is this much of the prefix.
    Undecided(usize),
    Keeping,
    Omitting,
}

impl LineOmitter {
    pub fn new(prefix: &'static str) -> Self {
        Self { prefix: prefix.as_bytes(), state: State::Undecided(0) }
    }

    /// What is kept of `chunk`. The start of a line waits until it tells.
    pub fn push(&mut self, mut chunk: &[u8]) -> Vec<u8> {
        let mut kept = Vec::with_capacity(chunk.len());
        while !chunk.is_empty() {
            if let State::Undecided(held) = self.state {
                let matched = held + chunk.iter().zip(&self.prefix[held..]).take_while(|(a, b)| a == b).count();
                chunk = &chunk[matched - held..];
                self.state = if matched == self.prefix.len() {
                    State::Omitting
                } else if chunk.is_empty() {
                    State::Undecided(matched)
                } else {
                    kept.extend_from_slice(&self.prefix[..matched]);
                    State::Keeping
                };
            }
            let end = memchr(b'\n', chunk);
            let (line, rest) = chunk.split_at(end.map_or(chunk.len(), |end| end + 1));
            if matches!(self.state, State::Keeping) {
                kept.extend_from_slice(line);
            }
            if end.is_some() {
                self.state = State::Undecided(0);
            }
            chunk = rest;
        }
        kept
    }

    /// What was still waiting when the stream ended.
    pub fn finish(&self) -> &'static [u8] {
        if let State::Undecided(held) = self.state { &self.prefix[..held] } else { &[] }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn chunking_changes_nothing(text in "[ab\n]{0,60}", size in 1..8_usize) {
            let mut omitter = LineOmitter::new("aba");
            let mut kept: Vec<u8> = text.as_bytes().chunks(size).flat_map(|chunk| omitter.push(chunk)).collect();
            kept.extend(omitter.finish());
            let expected: String = text.split_inclusive('\n').filter(|line| !line.starts_with("aba")).collect();
            prop_assert_eq!(kept, expected.as_bytes());
        }
    }
}
