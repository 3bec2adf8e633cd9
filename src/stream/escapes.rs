//! Removes what a terminal or an editor puts around a record.

use super::boundary::torn_end;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The line without leading byte order marks, and without white space at either end.
pub fn trim(line: &str) -> &str {
    line.trim_ascii().trim_start_matches(BYTE_ORDER_MARK).trim_ascii_start()
}

/// The line without its terminal escape sequences, or `None` if it has none.
///
/// JSON cannot hold a raw ESC, so this never alters a valid record.
pub fn strip(line: &str) -> Option<String> {
    line.contains('\x1b').then(|| anstream::adapter::strip_str(line).to_string())
}

/// Makes a log of what is written to a terminal: no escape sequences, and a line feed alone at the end of a line.
#[derive(Default)]
pub struct PlainText {
    sequences: anstream::adapter::StripBytes,
    after_return: bool,
    /// The start of a character whose end has yet to come.
    torn: Vec<u8>,
}

impl PlainText {
    pub fn convert(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut text = Vec::with_capacity(bytes.len());
        self.torn.extend_from_slice(bytes);
        let whole = self.torn.len() - torn_end(&self.torn);
        // After a byte that is not UTF-8, the stripper would take the next for text even if it is ESC.
        let valid = String::from_utf8_lossy(&self.torn[..whole]);
        for &byte in self.sequences.strip_next(valid.as_bytes()).flatten() {
            if std::mem::replace(&mut self.after_return, byte == b'\r') && !matches!(byte, b'\r' | b'\n') {
                text.push(b'\r');
            }
            text.extend((byte != b'\r').then_some(byte));
        }
        self.torn.drain(..whole);
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminals_log_is_the_same_wherever_its_output_is_cut() {
        let output = b"\x1b]0;title\x07\x1b[32m\xc3\xa9\xe9\x1b[0m\r\n1%\r2%\r\r\n";
        for size in 1..=output.len() {
            let mut plain = PlainText::default();
            let log: Vec<_> = output.chunks(size).flat_map(|chunk| plain.convert(chunk)).collect();
            assert_eq!(String::from_utf8_lossy(&log), "é\u{fffd}\n1%\r2%\n", "{size}");
        }
    }

    #[test]
    fn colours_titles_and_modes_are_removed() {
        for line in ["\x1b]0;x\x07{}", "\x1b]0;é\x1b\\{}", "\x1b[?2004h\x1b[1;32m{}\x1b[0m", "\x1b(B{\x1b=}\x1b"] {
            assert_eq!(strip(line).as_deref(), Some("{}"), "{line:?}");
        }
        assert_eq!(strip("{}"), None);
    }
}
