//! Summarizes a saved transcript, from memory or from a file of any size.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::error::AgentError;
use crate::events::{Agent, NotATranscript, SavedTranscript, Summary};

const CHUNK_BYTES: usize = 256 * 1024;

pub fn summarize(bytes: &[u8], agent: Option<Agent>, exit_code: Option<i32>) -> Result<Summary, AgentError> {
    let mut transcript = SavedTranscript::new(agent);
    transcript.push(bytes);
    transcript.finish(exit_code).map_err(|cause| AgentError::NotATranscript { what: "the input".to_owned(), cause })
}

/// Blocks until the file has been read.
pub fn summarize_file(path: &Path, agent: Option<Agent>, exit_code: Option<i32>) -> Result<Summary, AgentError> {
    let unreadable = |source| AgentError::File { action: "read", path: path.to_owned(), source };
    let refused = |cause| AgentError::NotATranscript { what: path.display().to_string(), cause };
    // A FIFO or a device might never open, or never end. A folder fails at the first read, with its own error.
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path).map_err(unreadable)?;
    let kind = file.metadata().map_err(unreadable)?.file_type();
    if !kind.is_file() && !kind.is_dir() {
        return Err(refused(NotATranscript::NotAFile));
    }
    let mut transcript = SavedTranscript::new(agent);
    read_into(file, &mut transcript).map_err(unreadable)?;
    transcript.finish(exit_code).map_err(refused)
}

fn read_into(mut file: File, transcript: &mut SavedTranscript) -> io::Result<()> {
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        match file.read(&mut chunk) {
            Ok(0) => return Ok(()),
            Ok(length) => transcript.push(&chunk[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
