//! Summarizes a transcript as people really have it: in UTF-16, among banners, or as one JSON document.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::adapter::{Adapter, SavedForm};
use super::error::AgentError;
use super::registry::ADAPTERS;
use crate::events::{Circumstances, DEFAULT_MAX_LINE_BYTES, Ending, Reader, Summary};
use crate::json::documents::{Documents, Piece};
use crate::json::{Json, parse};
use crate::os::{self, Links};
use crate::stream::escapes;
use crate::stream::lines::{self, Line, LineFramer};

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
    let candidates = known.agent.map_or(ADAPTERS.to_vec(), |agent| vec![agent]);
    let readers = Readers { origin: None, all: candidates.iter().map(|agent| agent.saved_reader()).collect() };
    let mut transcript = Transcript { documents: Documents::default(), readers };
    transcript.read(bytes).map_err(|source| unreadable(name, source))?;
    transcript.readers.check_origin(known).map_err(|cause| refusal(name, cause))?;
    let ending = known.exit_code.map_or(Ending::Irrelevant, Ending::Exited);
    Ok(transcript.readers.all[0].take_summary(&Circumstances { ending, ..Circumstances::default() }))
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
                    Line::Oversized => self.readers.read(Piece::Oversized),
                }
            }
            text.consume(length);
        }
        self.read_line(&lines::decode(framer.finish().unwrap_or_default()), "");
        self.readers.all.iter_mut().for_each(|reader| reader.tally.counts.truncated |= self.documents.is_open());
        Ok(())
    }

    /// Only the last line has no `ending`.
    fn read_line(&mut self, line: &str, ending: &str) {
        if self.readers.origin.is_some() && !ending.is_empty() && !self.documents.is_open() && line.starts_with("{\"") {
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
        // What is indented in a damaged document must not pass for a document of its own.
        let is_inner = line.starts_with([' ', '\t']) && (self.documents.is_open() || self.readers.origin.is_some());
        let line = [if is_inner { " " } else { "" }, escapes::trim(line), ending].concat();
        self.documents.push(&line, DEFAULT_MAX_LINE_BYTES, |piece| self.readers.read(piece));
    }
}

/// One for each agent that the file may be of, since frames that tell nothing may come first.
struct Readers {
    origin: Option<(&'static str, SavedForm)>,
    all: Vec<Reader>,
}

impl Readers {
    fn read(&mut self, piece: Piece) {
        if let (None, Piece::Object(text) | Piece::Line(text)) = (self.origin, piece) {
            self.origin = ADAPTERS.iter().find_map(|agent| Some((agent.name(), agent.recognize(text)?)));
            if let Some((agent, _)) = self.origin.filter(|_| self.all.len() > 1) {
                self.all.retain(|reader| reader.agent() == agent);
            }
        }
        for reader in &mut self.all {
            match piece {
                Piece::Line(last) if !last.ends_with('\n') => reader.read_last_line(last, |_, _, _| {}),
                Piece::Object(text) | Piece::Line(text) => reader.read_line(text, |_, _, _| {}),
                Piece::Oversized => reader.skip_oversized_line(DEFAULT_MAX_LINE_BYTES),
            }
        }
    }

    fn check_origin(&self, Known { agent, exit_code }: Known) -> Result<(), String> {
        let counts = self.all[0].tally.counts;
        let no_lines = counts.events + counts.noise_lines + counts.oversized_lines == 0;
        let commands =
            || ADAPTERS.iter().map(|agent| format!("`{}`", agent.output_command())).collect::<Vec<_>>().join(" or ");
        Err(match (self.origin, agent.map(Adapter::name)) {
            (Some((found, SavedForm::Output)), Some(expected)) if found != expected => {
                format!("it holds the output of {found}, not of {expected}")
            }
            (Some((_, SavedForm::Output)), _) => return Ok(()),
            (Some((_, SavedForm::Other(form))), _) => format!("it is {form}, not the output of {}", commands()),
            // A CLI that fails to start, or dies in its first frame, leaves no frames. That is never a success.
            (None, Some(_)) if exit_code.is_some_and(|code| code != 0) => return Ok(()),
            (None, Some(_)) if counts.events > counts.unknown_events => return Ok(()),
            (None, Some(_)) if no_lines && (counts.truncated || exit_code.is_some()) => return Ok(()),
            (None, _) if no_lines && !counts.truncated => "it is empty".to_owned(),
            (None, _) if counts.oversized_lines > 0 => {
                format!("it has no frame within the limit of {DEFAULT_MAX_LINE_BYTES} bytes a line")
            }
            (None, _) => format!("no line of it is a frame of {}", commands()),
        })
    }
}
