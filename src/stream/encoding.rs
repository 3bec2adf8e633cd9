//! Turns a saved file into UTF-8 as it is read. A PowerShell redirect writes UTF-16.

/// Tells UTF-16 by its byte order mark, or by the zero half of a first ASCII character. Passes anything else on.
#[derive(Debug, Default)]
pub struct Transcoder {
    encoding: Option<Encoding>,
    /// Bytes that cannot be decoded yet: the first of the file, half a unit, or half a surrogate pair.
    held: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
enum Encoding {
    Utf8,
    Utf16(fn([u8; 2]) -> u16),
}

/// UTF-16 is converted this much at a time, whatever the size of the chunk.
const STEP_BYTES: usize = 64 * 1024;

impl Transcoder {
    pub fn push(&mut self, mut chunk: &[u8], mut output: impl FnMut(&[u8])) {
        if self.encoding.is_none() {
            let (start, rest) = chunk.split_at(chunk.len().min(2 - self.held.len()));
            self.held.extend_from_slice(start);
            chunk = rest;
            self.encoding = match self.held[..] {
                [] | [_] => None,
                [0xFF, 0xFE] | [1..0x80, 0] => Some(Encoding::Utf16(u16::from_le_bytes)),
                [0xFE, 0xFF] | [0, 1..0x80] => Some(Encoding::Utf16(u16::from_be_bytes)),
                _ => {
                    output(&std::mem::take(&mut self.held));
                    Some(Encoding::Utf8)
                }
            };
        }
        match self.encoding {
            None => {}
            Some(Encoding::Utf8) => output(chunk),
            Some(Encoding::Utf16(unit)) => {
                for step in chunk.chunks(STEP_BYTES) {
                    self.held.extend_from_slice(step);
                    output(self.take_utf16(unit).as_bytes());
                }
            }
        }
    }

    /// Ends the file. What is still held back is a file of one byte, or a character that was cut short.
    pub fn finish(self, mut output: impl FnMut(&[u8])) {
        if self.encoding.is_none() {
            output(&self.held);
        }
    }

    fn take_utf16(&mut self, unit: fn([u8; 2]) -> u16) -> String {
        let mut pairs = self.held.as_chunks::<2>().0;
        if let [rest @ .., last] = pairs
            && (0xD800..0xDC00).contains(&unit(*last))
        {
            pairs = rest;
        }
        let units = pairs.iter().copied().map(unit);
        let text = char::decode_utf16(units).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
        self.held.drain(..pairs.len() * 2);
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_and_chunk_size_gives_the_same_text() {
        for text in ["\u{feff}{é 🎉}\n", "{é 🎉}\n"] {
            let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for file in [text.as_bytes(), &little, &big] {
                for size in 1..=file.len() {
                    let mut transcoder = Transcoder::default();
                    let mut read = Vec::new();
                    file.chunks(size).for_each(|chunk| transcoder.push(chunk, |bytes| read.extend_from_slice(bytes)));
                    transcoder.finish(|bytes| read.extend_from_slice(bytes));
                    assert_eq!(read, text.as_bytes());
                }
            }
        }
    }
}
