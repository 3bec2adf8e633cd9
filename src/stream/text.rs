//! Decodes a pipe's chunks as they arrive, without breaking a character that two reads share.

use super::boundary::torn_end;
use super::lines;

/// Gives, over all chunks, the text that decoding the whole stream would give, with U+FFFD for what is not UTF-8.
#[derive(Debug, Default)]
pub struct TextDecoder {
    unfinished: Vec<u8>,
}

impl TextDecoder {
    pub fn push(&mut self, chunk: &[u8]) -> String {
        let mut bytes = std::mem::take(&mut self.unfinished);
        bytes.extend_from_slice(chunk);
        self.unfinished = bytes.split_off(bytes.len() - torn_end(&bytes));
        String::from_utf8(bytes).unwrap_or_else(|invalid| lines::decode(invalid.as_bytes()).into_owned())
    }

    /// Ends the stream. A character that was cut short becomes U+FFFD.
    pub fn finish(&mut self) -> String {
        lines::decode(&std::mem::take(&mut self.unfinished)).into_owned()
    }
}

/// `String.prototype.trim`, which unlike Rust's takes U+FEFF and leaves U+0085.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_chunk_size_gives_the_text_of_the_whole() {
        let stream = ["aé€🎉".as_bytes(), b"\xff\xe2\x82x\xf0\x9f\xe2\x82\xac\x80\xf0\x9f\x8e"].concat();
        for size in 1..=stream.len() {
            let mut decoder = TextDecoder::default();
            let text: String = stream.chunks(size).map(|chunk| decoder.push(chunk)).collect();
            assert_eq!(text + &decoder.finish(), String::from_utf8_lossy(&stream), "chunks of {size}");
        }
    }
}
