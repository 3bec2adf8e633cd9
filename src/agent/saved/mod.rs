//! Summarizes a transcript as people really have it: in UTF-16, among banners, behind timestamps, or as one JSON document.

mod readers;

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::adapter::Adapter;
use super::error::AgentError;
use crate::events::{DEFAULT_MAX_LINE_BYTES, Summary};
use crate::json::documents::{Documents, Piece};
use crate::json::{Json, parse};
use crate::os::{self, Links};
use crate::stream::lines::{self, Line, LineFramer};
use crate::stream::{escapes, timestamps};
use readers::Readers;

const CHUNK_BYTES: usize = 256 * 1024;

/// What the caller knows of a transcript.
#[derive(Clone, Copy, Default)]
pub struct Known {
    /// Without one, the first telling frame decides.
    pub agent: Option<&'static dyn Adapter>,
    pub exit_code: Option<i32>,
}

pub fn summarize(bytes: impl Read, known: Known) -> Result<Summary, AgentError> {
    summarize_as(Path::new("the input"), bytes, known)
}

/// Blocks until the file has been read.
pub fn summarize_file(path: &Path, known: Known) -> Result<Summary, AgentError> {
    match os::open_regular(path, Links::Follow) {
        Ok(file) => summarize_as(path, file, known),
        Err(error) if error.kind() == ErrorKind::InvalidInput => Err(refusal(path, "it is not a regular file".into())),
        Err(source) => Err(unreadable(path, source)),
    }
}

fn summarize_as(name: &Path, bytes: impl Read, known: Known) -> Result<Summary, AgentError> {
    let mut transcript = Transcript { documents: Documents::default(), readers: Readers::new(known) };
    transcript.read(bytes).map_err(|source| unreadable(name, source))?;
    transcript.readers.finish(transcript.documents.ends_badly()).map_err(|cause| refusal(name, cause))
}

fn unreadable(path: &Path, source: io::Error) -> AgentError {
    AgentError::File { action: "read", path: path.to_owned(), source }
}

fn refusal(name: &Path, cause: String) -> AgentError {
    AgentError::NotATranscript { what: name.display().to_string(), cause }
}

struct Transcript {
    documents: Documents,
    readers: Readers,
}

impl Transcript {
    fn read(&mut self, bytes: impl Read) -> io::Result<()> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let (mut text, mut framer) =
            (BufReader::with_capacity(CHUNK_BYTES, text), LineFramer::new(DEFAULT_MAX_LINE_BYTES));
        while let mut chunk @ [_, ..] = text.fill_buf()? {
            let length = chunk.len();
            while let Some(line) = framer.next_line(&mut chunk) {
                match line {
                    Line::Whole(bytes) => self.read_line(&lines::decode(bytes), "\n"),
                    Line::Oversized => self.readers.read(Piece::Oversized(&lines::decode(framer.skipped_head()))),
                }
            }
            text.consume(length);
        }
        self.read_line(&lines::decode(framer.finish().unwrap_or_default()), "");
        Ok(())
    }

    /// Only the last line has no `ending`.
    fn read_line(&mut self, line: &str, ending: &str) {
        if self.readers.has_origin() && !ending.is_empty() && !self.documents.is_open() && line.starts_with("{\"") {
            self.documents.pass_over_damage();
            return self.readers.read(Piece::Object(line));
        }
        // A bare carriage return may be white space in a frame. Elsewhere it ends a line, as a progress bar's does.
        match line.trim_ascii().rsplit_once('\r').filter(|_| parse::<Json>(escapes::trim(line)).is_err()) {
            Some((earlier, last)) => {
                earlier.split('\r').for_each(|part| self.read_unusual_line(part, "\n"));
                self.read_unusual_line(last, ending);
            }
            None => self.read_unusual_line(line, ending),
        }
    }

    fn read_unusual_line(&mut self, line: &str, ending: &str) {
        let plain = escapes::strip(line);
        let line = plain.as_deref().unwrap_or(line);
        let line = timestamps::strip(line).unwrap_or(line);
        let indentation = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        let line = [indentation, escapes::trim(line), ending].concat();
        self.documents.push(&line, DEFAULT_MAX_LINE_BYTES, |piece| self.readers.read(piece));
    }
}
