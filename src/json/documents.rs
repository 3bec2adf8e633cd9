//! Finds the objects in a file that is not one object to a line: a JSON array, or objects that were pretty-printed.

use serde_json::Deserializer;
use serde_json::value::RawValue;

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Object(&'a str),
    /// A line of no document, with its line feed if it has one.
    Line(&'a str),
    /// With its start, if that is known.
    Oversized(&'a str),
}

#[derive(Debug, Default)]
pub struct Documents {
    in_array: bool,
    /// An object has ended on this line.
    after_object: bool,
    /// Of the first object. What is indented more, in a damaged document, must not pass for an object of its own.
    indentation: Option<usize>,
    /// Since the last object, one could not be read.
    damaged: bool,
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

    /// Whether the text so far ends in an object that was cut short or cannot be read.
    pub fn ends_badly(&self) -> bool {
        self.is_open() || self.damaged
    }

    /// A frame on a line of its own has come, so whatever was damaged is not the end.
    pub fn pass_over_damage(&mut self) {
        self.damaged = false;
    }

    /// The last line has no line feed, and may be empty.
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
            (self.in_array, self.after_object) = (false, false);
            found(Piece::Oversized(""));
        } else {
            rest.clone_into(&mut self.text);
        }
        self.retry_at = 2 * self.text.len();
    }

    /// Gives what follows the first thing in `text`, or `None` if there is none or it has not ended.
    fn take_one<'a>(&mut self, text: &'a str, found: &mut impl FnMut(Piece)) -> Option<&'a str> {
        let start = text.trim_start_matches([' ', '\t']);
        let (indentation, first) = (text.len() - start.len(), start.bytes().next()?);
        let second = || start[1..].trim_start_matches([' ', '\t']).bytes().next();
        let goes_on = self.in_array || self.after_object;
        let is_outer = self.indentation.is_none_or(|outer| indentation <= outer);
        let stray_lines = match first {
            b',' | b'\n' | b']' if goes_on => {
                self.in_array &= first != b']';
                self.after_object &= first != b'\n';
                return Some(&start[1..]);
            }
            b'[' if !self.in_array && is_outer && matches!(second(), None | Some(b'{' | b'\n')) => {
                self.in_array = true;
                return Some(&start[1..]);
            }
            b'{' if goes_on || (is_outer && second() == Some(b'\n')) => {
                self.indentation = self.indentation.or(Some(indentation).filter(|_| self.in_array || indentation > 0));
                match Deserializer::from_str(start).into_iter::<&RawValue>().next()? {
                    Ok(object) => {
                        (self.after_object, self.damaged) = (true, false);
                        self.indentation.get_or_insert(indentation);
                        found(Piece::Object(object.get()));
                        return Some(&start[object.get().len()..]);
                    }
                    Err(error) if error.is_eof() => return None,
                    // A stray brace in a banner must not swallow the frames after it.
                    Err(error) => {
                        self.damaged = self.indentation.is_some();
                        error.line().saturating_sub(1).max(1)
                    }
                }
            }
            _ => 1,
        };
        (self.in_array, self.after_object) = (false, false);
        let lines = text.split_inclusive('\n').take(stray_lines).inspect(|line| found(Piece::Line(line)));
        Some(&text[lines.map(str::len).sum::<usize>()..])
    }
}
