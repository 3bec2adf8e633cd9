//! Finds output that only adds lines: text, colours and line ends. A flood is nearly always of this kind.

use memchr::{memchr_iter, memchr2};

use crate::stream::boundary;

pub const ESCAPE: u8 = 0x1b;

/// A control sequence with more parameters is not waited for.
const MAX_PARAMETER_BYTES: usize = 64;

enum Sequence {
    /// Of this length. Colours do not show in text.
    Colour(usize),
    Unfinished,
    Other,
}

/// `bytes` begin with `ESCAPE`.
fn sequence(bytes: &[u8]) -> Sequence {
    let rest = match bytes {
        [_] => return Sequence::Unfinished,
        [_, b'[', rest @ ..] => rest,
        _ => return Sequence::Other,
    };
    let count = rest.iter().take(MAX_PARAMETER_BYTES).take_while(|byte| matches!(byte, b'0'..=b'?')).count();
    match rest.get(count) {
        Some(b'm') => Sequence::Colour(count + 3),
        Some(_) => Sequence::Other,
        None => Sequence::Unfinished,
    }
}

/// How many of the bytes end in neither half a character nor half a control sequence, and whether those have a
/// sequence that is not a colour.
pub fn survey(bytes: &[u8]) -> (usize, bool) {
    let mut has_other = false;
    for at in memchr_iter(ESCAPE, bytes) {
        match sequence(&bytes[at..]) {
            Sequence::Colour(_) => {}
            Sequence::Unfinished => return (at, has_other),
            Sequence::Other => has_other = true,
        }
    }
    (bytes.len() - boundary::torn_end(bytes), has_other)
}

/// The length of the whole, plain lines with which `bytes` begin.
pub fn lines_length(bytes: &[u8]) -> usize {
    let (mut length, mut at) = (0, 0);
    loop {
        at += printable_length(&bytes[at..]);
        match &bytes[at..] {
            [b'\r', b'\n', ..] => (length, at) = (at + 2, at + 2),
            rest @ [ESCAPE, ..] => match sequence(rest) {
                Sequence::Colour(length) => at += length,
                _ => return length,
            },
            _ => return length,
        }
    }
}

fn printable_length(bytes: &[u8]) -> usize {
    let is_control = |byte: &u8| *byte < b' ' || *byte == 0x7f;
    // A block that is judged without branches takes a few vector instructions.
    let is_printable = |block: &&[u8; 16]| !block.iter().fold(false, |found, byte| found | is_control(byte));
    let clear = 16 * bytes.as_chunks().0.iter().take_while(is_printable).count();
    bytes[clear..].iter().position(is_control).map_or(bytes.len(), |more| clear + more)
}

/// Plain lines without their colours and carriage returns, and without bytes that are not UTF-8, which are not drawn.
pub fn text(mut lines: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(lines.len());
    while let Some(at) = memchr2(b'\r', ESCAPE, lines) {
        text.extend_from_slice(&lines[..at]);
        lines = match (lines[at], sequence(&lines[at..])) {
            (ESCAPE, Sequence::Colour(length)) => &lines[at + length..],
            _ => &lines[at + 1..],
        };
    }
    text.extend_from_slice(lines);
    if str::from_utf8(&text).is_ok() {
        return text;
    }
    text.utf8_chunks().flat_map(|chunk| chunk.valid().bytes()).collect()
}
