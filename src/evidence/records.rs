//! Whole streams and files as lines, with JavaScript's idea of what is blank.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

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

/// Opens a regular file. An agent may have put a link or a FIFO in its place, which must not be followed or waited on.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::ErrorKind::InvalidInput.into()) }
}

/// A regular file's text, if it is UTF-8 and within the limit.
pub fn read_text(path: &Path, max_bytes: usize) -> Option<String> {
    let mut text = String::new();
    open_regular(path).ok()?.take(max_bytes as u64 + 1).read_to_string(&mut text).ok()?;
    (text.len() <= max_bytes).then_some(text)
}
