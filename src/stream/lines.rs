//! The one line framer: chunks of bytes in, lines out, in linear time and bounded memory.

use std::borrow::Cow;

/// A buffer that grew past this is given back, so that one huge line does not cost memory for the rest of a run.
const RETAINED_BYTES: usize = 256 * 1024;
/// This much of an oversized line is kept, to tell what it was.
const HEAD_BYTES: usize = 1024;

#[derive(Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// A line without its line feed. A carriage return before it is kept.
    Whole(&'a [u8]),
    /// The current line has just passed the limit. It is reported once, and the rest of it is skipped.
    Oversized,
}

/// Splits on the byte 0x0A alone: U+2028 and a bare carriage return are legal inside a record.
///
/// ```text
/// while let Some(line) = framer.next_line(&mut chunk) { … }   // for each chunk
/// if let Some(rest) = framer.finish() { … }                   // at the end of the stream
/// ```
#[derive(Debug)]
pub struct LineFramer {
    max_line_bytes: usize,
    /// How the lines begin that have another limit, and that limit.
    exception: (&'static [&'static str], usize),
    partial: Vec<u8>,
    state: State,
    skipped_head: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq)]
enum State {
    Gathering,
    /// `partial` holds a line that the caller has already been given.
    Lent,
    Skipping,
}

impl LineFramer {
    /// The limit counts a line's bytes without its line feed.
    pub fn new(max_line_bytes: usize) -> Self {
        Self {
            max_line_bytes,
            exception: (&[], 0),
            partial: Vec::new(),
            state: State::Gathering,
            skipped_head: Vec::new(),
        }
    }

    /// Lets a line that begins with one of `prefixes` have up to `max_line_bytes`, if that is more.
    #[must_use]
    pub fn allowing(self, prefixes: &'static [&'static str], max_line_bytes: usize) -> Self {
        Self { exception: (prefixes, max_line_bytes), ..self }
    }

    /// Takes the next line off the front of `chunk`. `None` means that the chunk is used up.
    ///
    /// A line that lies whole in the chunk is borrowed from it, not copied.
    pub fn next_line<'line, 'chunk: 'line>(&'line mut self, chunk: &mut &'chunk [u8]) -> Option<Line<'line>> {
        self.reclaim();
        if self.state == State::Skipping {
            let (_, ended) = take_line(chunk);
            if !ended {
                return None;
            }
            self.state = State::Gathering;
        }

        let (piece, ended) = take_line(chunk);
        let length = self.partial.len() + piece.len();
        if length > self.max_line_bytes && !self.may_be_excepted(piece, ended) {
            let head = self.partial.iter().chain(piece).take(HEAD_BYTES.min(self.max_line_bytes));
            self.skipped_head = head.copied().collect();
            self.partial = Vec::new();
            self.state = if ended { State::Gathering } else { State::Skipping };
            return Some(Line::Oversized);
        }
        if ended && self.partial.is_empty() {
            return Some(Line::Whole(piece));
        }
        self.partial.extend_from_slice(piece);
        if !ended {
            return None;
        }
        self.state = State::Lent;
        Some(Line::Whole(&self.partial))
    }

    /// Ends the stream, and gives its last line if that had no line feed.
    pub fn finish(&mut self) -> Option<&[u8]> {
        self.reclaim();
        self.state = State::Lent;
        (!self.partial.is_empty()).then_some(&self.partial)
    }

    /// The start of the latest oversized line.
    pub fn skipped_head(&self) -> &[u8] {
        &self.skipped_head
    }

    /// A line that has not ended may still come to have a prefix.
    fn may_be_excepted(&self, piece: &[u8], ended: bool) -> bool {
        let ((prefixes, limit), length) = (self.exception, self.partial.len() + piece.len());
        let agrees = |prefix: &str| self.partial.iter().chain(piece).zip(prefix.as_bytes()).all(|(a, b)| a == b);
        length <= limit && prefixes.iter().any(|prefix| agrees(prefix) && (length >= prefix.len() || !ended))
    }

    fn reclaim(&mut self) {
        if self.state == State::Lent {
            self.state = State::Gathering;
            self.partial.clear();
            self.partial.shrink_to(RETAINED_BYTES);
        }
    }
}

/// Cuts `chunk` after its first line feed, or takes all of it. Says whether there was one.
fn take_line<'a>(chunk: &mut &'a [u8]) -> (&'a [u8], bool) {
    let Some(end) = memchr::memchr(b'\n', chunk) else { return (std::mem::take(chunk), false) };
    let line = &chunk[..end];
    *chunk = &chunk[end + 1..];
    (line, true)
}

/// A framed line as text, with U+FFFD for what is not UTF-8.
pub fn decode(line: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(line).0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame<'a>(mut framer: LineFramer, chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<Option<Vec<u8>>> {
        let mut lines = Vec::new();
        for mut chunk in chunks {
            while let Some(line) = framer.next_line(&mut chunk) {
                lines.push(match line {
                    Line::Whole(bytes) => Some(bytes.to_vec()),
                    Line::Oversized => None,
                });
            }
        }
        lines.extend(framer.finish().map(|rest| Some(rest.to_vec())));
        lines
    }

    #[test]
    fn every_chunk_size_gives_the_same_lines() {
        let stream = "a\u{2028}b\r\n\n1234567\n123456\n12345678901234\nend".as_bytes();
        let expected = [Some("a\u{2028}b\r"), Some(""), None, Some("123456"), None, Some("end")];
        let expected = expected.map(|line| line.map(|text| text.as_bytes().to_vec()));
        for size in 1..=stream.len() {
            assert_eq!(frame(LineFramer::new(6), stream.chunks(size)), expected, "chunks of {size}");
        }
    }

    #[test]
    fn only_a_line_with_the_whole_prefix_has_the_other_limit() {
        let stream = b"long:123\nlong\nlong:1234\nlonger\nab\nlong:\n";
        let expected = [Some("long:123"), None, None, None, Some("ab"), Some("long:")];
        let expected = expected.map(|line| line.map(|text| text.as_bytes().to_vec()));
        for size in 1..=stream.len() {
            let framer = LineFramer::new(2).allowing(&["long:"], 8);
            assert_eq!(frame(framer, stream.chunks(size)), expected, "chunks of {size}");
        }
    }

    #[test]
    fn a_line_that_never_ends_is_reported_at_the_limit_and_not_kept() {
        let mut framer = LineFramer::new(4);
        assert_eq!(framer.next_line(&mut &b"1234"[..]), None);
        assert_eq!(framer.next_line(&mut &b"5"[..]), Some(Line::Oversized));
        assert_eq!(framer.next_line(&mut &b"6789"[..]), None);
        assert_eq!(framer.partial.capacity(), 0);
        assert_eq!(framer.skipped_head(), b"1234");
        assert_eq!(framer.finish(), None);
    }

    #[test]
    fn a_line_whole_in_its_chunk_is_not_copied() {
        let chunk = b"one\n";
        let mut framer = LineFramer::new(100);
        let Some(Line::Whole(line)) = framer.next_line(&mut &chunk[..]) else { panic!("no line") };
        assert_eq!(line.as_ptr(), chunk.as_ptr());
    }

    #[test]
    fn the_buffer_is_released_after_a_huge_line() {
        let mut framer = LineFramer::new(usize::MAX);
        assert_eq!(framer.next_line(&mut &vec![b'x'; 8 * RETAINED_BYTES][..]), None);
        assert!(framer.next_line(&mut &b"\n"[..]).is_some());
        assert_eq!(framer.next_line(&mut &b""[..]), None);
        assert!(framer.partial.capacity() <= RETAINED_BYTES);
    }
}
