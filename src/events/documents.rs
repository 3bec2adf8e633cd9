//! Finds the frames in a file that is not one frame to a line: a JSON array, or objects that were pretty-printed.

pub enum Piece<'a> {
    Frame(&'a str),
    Oversized,
    /// What seemed to open a document was only noise.
    Abandoned,
}

/// Follows braces and strings, and leaves it to the reader to say whether what they enclose is JSON.
#[derive(Debug, Default)]
pub struct Documents {
    in_array: bool,
    depth: usize,
    frame: String,
    oversized: bool,
}

impl Documents {
    /// Whether a frame or an array is still open.
    pub fn is_open(&self) -> bool {
        self.in_array || self.depth > 0
    }

    /// Takes a trimmed line if it belongs to a document. `indented` is how the line began.
    pub fn take(&mut self, line: &str, indented: bool, max_bytes: usize, mut found: impl FnMut(Piece)) -> bool {
        // A stray brace in a banner must not swallow the frames after it.
        if self.depth > 0 && !indented && line.starts_with("{\"") && line.ends_with('}') {
            *self = Self::default();
            found(Piece::Abandoned);
        }
        let mut rest = line;
        if !self.is_open() {
            match line.strip_prefix('[').map(str::trim_ascii_start) {
                Some(elements) if elements.is_empty() || elements.starts_with('{') => {
                    self.in_array = true;
                    rest = elements;
                }
                _ if line == "{" => {}
                _ => return false,
            }
        } else if self.depth == 0 && !line.is_empty() && !line.starts_with(['{', ',', ']']) {
            self.in_array = false;
            return false;
        }

        while !rest.is_empty() {
            if self.depth == 0 {
                rest = rest.trim_start_matches([',', ' ', '\t']);
                if !rest.starts_with('{') {
                    self.in_array &= rest.is_empty();
                    break;
                }
            }
            let (part, after) = rest.split_at(self.scan(rest));
            rest = after;
            self.oversized |= self.frame.len() + part.len() > max_bytes;
            if !self.oversized {
                self.frame.push_str(part);
            }
            if self.depth == 0 {
                found(if std::mem::take(&mut self.oversized) { Piece::Oversized } else { Piece::Frame(&self.frame) });
                self.frame.clear();
            }
        }
        true
    }

    /// The length of the part of `text` that belongs to the current frame. No string spans lines.
    fn scan(&mut self, text: &str) -> usize {
        let mut in_string = false;
        let mut bytes = text.bytes().enumerate();
        while let Some((index, byte)) = bytes.next() {
            match (byte, in_string) {
                (b'"', _) => in_string = !in_string,
                (b'\\', true) => drop(bytes.next()),
                (b'{', false) => self.depth += 1,
                (b'}', false) if self.depth == 1 => {
                    self.depth = 0;
                    return index + 1;
                }
                (b'}', false) => self.depth -= 1,
                _ => {}
            }
        }
        text.len()
    }
}
