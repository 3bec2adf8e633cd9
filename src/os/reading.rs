//! Reads a file that somebody else may have planted.

use std::io::{self, Read};
use std::path::Path;

use super::open_regular;

/// What to do if a path's last name is a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Links {
    Follow,
    Refuse,
    /// Nor may any folder on the way be one.
    RefuseAll,
}

/// At most `max_bytes` of a regular file.
pub fn read_regular(path: &Path, links: Links, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_regular(path, links)?.take(max_bytes as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
