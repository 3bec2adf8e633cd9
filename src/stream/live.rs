//! Output as text while it is being written, for a reader that may be slower than the command.

use std::collections::VecDeque;

use tokio::sync::watch;

use super::boundary::torn_end;

/// Small, so that handing one over never stalls the reader's thread.
const PIECE_BYTES: usize = 64 * 1024;
const MAX_WAITING_PIECES: usize = 8;
const MAX_LATE_PIECES: usize = 256;

/// Whole characters of one stream.
#[derive(Debug)]
pub struct Piece {
    pub text: String,
    pub stream: &'static str,
}

/// The pieces of stdout and stderr, in the order in which they were read. It has one reader.
#[derive(Clone, Debug, Default)]
pub struct LiveOutput(watch::Sender<Waiting>);

#[derive(Debug, Default)]
struct Waiting {
    pieces: VecDeque<Piece>,
    closed: bool,
    is_late: bool,
}

impl LiveOutput {
    pub fn tap(&self, stream: &'static str) -> Tap {
        Tap { output: self.clone(), stream, torn: Vec::new() }
    }

    /// `None` once it is closed, and all that came before has been taken.
    pub async fn next(&self) -> Option<Piece> {
        self.until(|waiting| !waiting.pieces.is_empty()).await;
        let mut piece = None;
        self.0.send_modify(|waiting| piece = waiting.pieces.pop_front());
        piece
    }

    /// Those who write after the command has exited have little time, which a slow reader must not use up.
    pub fn note_exit(&self) {
        self.0.send_modify(|waiting| waiting.is_late = true);
    }

    /// What comes later is dropped, and holds nobody back.
    pub fn close(&self) {
        self.0.send_modify(|waiting| waiting.closed = true);
    }

    async fn until(&self, holds: impl Fn(&Waiting) -> bool) {
        let _ = self.0.subscribe().wait_for(|waiting| waiting.closed || holds(waiting)).await;
    }

    fn add(&self, bytes: &[u8], stream: &'static str) {
        if bytes.is_empty() {
            return;
        }
        let text = String::from_utf8_lossy(bytes);
        self.0.send_modify(|Waiting { pieces, closed, .. }| match pieces.back_mut() {
            _ if *closed => {}
            Some(last) if last.stream == stream && last.text.len() + text.len() <= PIECE_BYTES => last.text += &text,
            _ => pieces.push_back(Piece { text: text.into_owned(), stream }),
        });
    }
}

/// One stream's way in. Dropping it ends that stream.
#[derive(Debug)]
pub struct Tap {
    output: LiveOutput,
    stream: &'static str,
    /// The start of a character whose end has yet to come.
    torn: Vec<u8>,
}

impl Tap {
    /// Await it before each read: `push` itself never waits, so that a cancelled read loses nothing.
    pub async fn room(&self) {
        let limit = |waiting: &Waiting| if waiting.is_late { MAX_LATE_PIECES } else { MAX_WAITING_PIECES };
        self.output.until(|waiting| waiting.pieces.len() < limit(waiting)).await;
    }

    pub fn push(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(PIECE_BYTES) {
            self.torn.extend_from_slice(chunk);
            let whole = self.torn.len() - torn_end(&self.torn);
            self.output.add(&self.torn[..whole], self.stream);
            self.torn.drain(..whole);
        }
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.output.add(&self.torn, self.stream);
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
        fn the_pieces_join_to_the_text_of_the_whole_however_it_is_cut(
            chunks in prop::collection::vec(
                prop::collection::vec(prop::sample::select("aé€😀".bytes().chain([0xff]).collect::<Vec<_>>()), 0..5),
                0..20,
            ),
        ) {
            let output = LiveOutput::default();
            let mut tap = output.tap("stdout");
            for chunk in &chunks {
                tap.push(chunk);
            }
            drop(tap);
            let joined: String = output.0.borrow().pieces.iter().map(|piece| piece.text.as_str()).collect();
            let whole = chunks.concat();
            prop_assert_eq!(joined, String::from_utf8_lossy(&whole));
        }
    }
}
