//! Whole streams and files as lines, with JavaScript's idea of what is blank.

use std::path::Path;

use crate::os::{self, Links};
use crate::stream::lines::{self, Line, LineFramer};
use crate::stream::text::trim;

/// Visits the lines that are not blank, until `visit` fails. The caller has bounded the stream.
pub fn try_for_each<E>(mut stream: &[u8], mut visit: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
    let mut visit = |bytes: &[u8]| {
        let line = lines::decode(bytes);
        if is_blank(&line) { Ok(()) } else { visit(&line) }
    };
    let mut framer = LineFramer::new(usize::MAX);
    while let Some(Line::Whole(line)) = framer.next_line(&mut stream) {
        visit(line)?;
    }
    framer.finish().map_or(Ok(()), visit)
}

pub fn for_each(stream: &[u8], mut visit: impl FnMut(&str)) {
    let Ok(()) = try_for_each::<std::convert::Infallible>(stream, |line| {
        visit(line);
        Ok(())
    });
}

pub fn is_blank(text: &str) -> bool {
    trim(text).is_empty()
}

/// A regular file's text, if it is UTF-8 and within the limit. An agent may have put a link in its place.
pub fn read_text(path: &Path, max_bytes: usize) -> Option<String> {
    let bytes = os::read_regular(path, Links::Refuse, max_bytes + 1).ok()?;
    String::from_utf8(bytes).ok().filter(|text| text.len() <= max_bytes)
}
