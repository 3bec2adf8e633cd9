//! Finds the objects in a file that is not one object to a line: a JSON array, or objects that were pretty-printed.

use serde_json::Deserializer;
use serde_json::value::RawValue;

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Object(&'a str),
    /// A line of no document, with its line feed if it has one.
    Line(&'a str),
    Oversized,
}

#[derive(Debug, Default)]
pub struct Documents {
    in_array: bool,
    /// From the start of an object that had not ended at the last try.
    text: String,
    /// Trying again only when the text has doubled keeps the time linear.
    retry_at: usize,
}

impl Documents {
    /// Whether an object or an array is still open.
    pub fn is_open(&self) -> bool {
        self.in_array || !self.text.is_empty()
    }

    /// The last line has no line feed, and may be empty. A document opens only at the very start of a line.
    pub fn push(&mut self, line: &str, max_bytes: usize, mut found: impl FnMut(Piece)) {
        self.text.push_str(line);
        if self.text.len() < self.retry_at.min(max_bytes) && line.ends_with('\n') {
            return;
        }
        let text = std::mem::take(&mut self.text);
        let mut rest = text.as_str();
        while let Some(after) = self.take_one(rest, &mut found) {
            rest = after;
        }
        if rest.len() > max_bytes {
            self.in_array = false;
            found(Piece::Oversized);
        } else {
            rest.clone_into(&mut self.text);
        }
        self.retry_at = 2 * self.text.len();
    }

    /// Gives what follows the first thing in `text`, or `None` if there is none or it has not ended.
    fn take_one<'a>(&mut self, text: &'a str, found: &mut impl FnMut(Piece)) -> Option<&'a str> {
        let second = || text[1..].trim_start_matches([' ', '\t']).bytes().next();
        let stray_lines = match (self.in_array, text.bytes().next()?) {
            (true, b',' | b' ' | b'\t' | b'\n') => return Some(&text[1..]),
            (true, b']') => {
                self.in_array = false;
                return Some(&text[1..]);
            }
            (false, b'[') if matches!(second(), None | Some(b'{' | b'\n')) => {
                self.in_array = true;
                return Some(&text[1..]);
            }
            (in_array, b'{') if in_array || second() == Some(b'\n') => {
                match Deserializer::from_str(text).into_iter::<&RawValue>().next()? {
                    Ok(object) => {
                        found(Piece::Object(object.get()));
                        return Some(&text[object.get().len()..]);
                    }
                    Err(error) if error.is_eof() => return None,
                    // A stray brace in a banner must not swallow the frames after it.
                    Err(error) => error.line().saturating_sub(1).max(1),
                }
            }
            _ => 1,
        };
        self.in_array = false;
        let lines = text.split_inclusive('\n').take(stray_lines).inspect(|line| found(Piece::Line(line)));
        Some(&text[lines.map(str::len).sum::<usize>()..])
    }
}
