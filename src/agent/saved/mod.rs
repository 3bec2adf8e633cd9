//! Reads a saved transcript or log, with the files that belong to it, into events and a summary.

mod pieces;
#[cfg(test)]
mod properties;
pub mod pulled;
mod readers;
pub mod trajectory;

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use super::error::AgentError;
use crate::events::Summary;
use crate::os::{self, Links};
pub use readers::Known;
use readers::{Listener, Readers};

pub fn summarize(mut bytes: impl Read, known: Known) -> Result<Summary, AgentError> {
    read(None, &mut bytes, known, &mut ())
}

/// Blocks until the file has been read.
pub fn summarize_file(path: &Path, known: Known) -> Result<Summary, AgentError> {
    read_file(path, known, &mut ())
}

fn read_file(path: &Path, known: Known, listener: &mut dyn Listener) -> Result<Summary, AgentError> {
    match os::open_regular(path, Links::Follow) {
        Ok(mut file) => read(Some(path), &mut file, known, listener),
        Err(error) if error.kind() == ErrorKind::InvalidInput => Err(refusal(path, "it is not a regular file".into())),
        Err(source) => Err(unreadable(path, source)),
    }
}

fn read(
    path: Option<&Path>,
    bytes: &mut dyn Read,
    known: Known,
    listener: &mut dyn Listener,
) -> Result<Summary, AgentError> {
    let name = path.unwrap_or(Path::new("the input"));
    // The files that belong to a log lie beside it, and not beside a link to it.
    let place = path.map(|path| os::real_path(path).unwrap_or_else(|_| path.to_owned()));
    let mut readers = Readers::new(known, place, listener);
    let ends_inside_a_document = pieces::read(bytes, &mut readers).map_err(|source| unreadable(name, source))?;
    readers.finish(ends_inside_a_document).map_err(|cause| refusal(name, cause))
}

fn unreadable(path: &Path, source: io::Error) -> AgentError {
    AgentError::File { action: "read", path: path.to_owned(), source }
}

fn refusal(name: &Path, cause: String) -> AgentError {
    AgentError::NotATranscript { what: name.display().to_string(), cause }
}
