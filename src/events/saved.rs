//! Summarizes a transcript as people really have it: in any encoding, among banners, or as one JSON document.

use super::documents::{Documents, Piece};
use super::event::EventFilter;
use super::json::{Json, fields_of, parse, shape};
use super::reader::{DEFAULT_MAX_LINE_BYTES, Reader};
use super::summary::{Agent, Summary};
use super::verdict::{Circumstances, Ending};
use crate::stream::encoding::Transcoder;
use crate::stream::escapes;
use crate::stream::lines::{self, Line, LineFramer};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotATranscript {
    #[error("it is empty")]
    Empty,
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it holds the output of {found}, not of {expected}")]
    OtherAgent { expected: Agent, found: Agent },
    #[error("it is {0}, not the output of `claude --output-format stream-json` or `codex exec --json`")]
    OtherFormat(&'static str),
    #[error("no line of it is a frame of `claude --output-format stream-json` or `codex exec --json`")]
    NoFrames,
    #[error("it has no frame within the limit of {DEFAULT_MAX_LINE_BYTES} bytes a line")]
    OnlyOversized,
}

/// Takes a file's bytes in chunks of any size.
#[derive(Debug)]
pub struct SavedTranscript {
    transcoder: Transcoder,
    framer: LineFramer,
    frames: Frames,
}

#[derive(Debug)]
struct Frames {
    expected: Option<Agent>,
    origin: Option<Origin>,
    documents: Documents,
    reader: Reader,
}

#[derive(Clone, Copy, Debug)]
enum Origin {
    Output(Agent),
    Other(&'static str),
}

impl SavedTranscript {
    /// Without an `agent`, the first telling frame decides.
    pub fn new(agent: Option<Agent>) -> Self {
        // Codex's `error` frames tell nothing about the agent, and may come first.
        let reader = Reader::new(agent.unwrap_or(Agent::Codex), EventFilter::NONE);
        Self {
            transcoder: Transcoder::default(),
            framer: LineFramer::new(DEFAULT_MAX_LINE_BYTES),
            frames: Frames { expected: agent, origin: None, documents: Documents::default(), reader },
        }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.transcoder.push(chunk, |utf8| self.frames.read_chunk(&mut self.framer, utf8));
    }

    pub fn finish(self, exit_code: Option<i32>) -> Result<Summary, NotATranscript> {
        let Self { transcoder, mut framer, mut frames } = self;
        transcoder.finish(|utf8| frames.read_chunk(&mut framer, utf8));
        if let Some(rest) = framer.finish() {
            frames.read_line(&lines::decode(rest), true);
        }
        frames.reader.tally.counts.truncated |= frames.documents.is_open();
        frames.check_origin(exit_code)?;
        let ending = exit_code.map_or(Ending::Irrelevant, Ending::Exited);
        Ok(frames.reader.take_summary(&Circumstances { ending, ..Circumstances::default() }))
    }
}

impl Frames {
    fn read_chunk(&mut self, framer: &mut LineFramer, mut chunk: &[u8]) {
        while let Some(line) = framer.next_line(&mut chunk) {
            match line {
                Line::Whole(bytes) => self.read_line(&lines::decode(bytes), false),
                Line::Oversized => self.reader.skip_oversized_line(DEFAULT_MAX_LINE_BYTES),
            }
        }
    }

    fn read_line(&mut self, line: &str, is_last: bool) {
        if self.origin.is_some() && !is_last && !self.documents.is_open() && line.starts_with("{\"") {
            return self.reader.read_line(line, |_, _, _| {});
        }
        // A bare carriage return may be white space in a frame. Elsewhere it ends a line, as a progress bar's does.
        match line.trim_ascii().rsplit_once('\r').filter(|_| parse::<Json>(escapes::trim(line)).is_err()) {
            Some((earlier, last)) => {
                earlier.split('\r').for_each(|part| self.read_unusual_line(part, false));
                self.read_unusual_line(last, is_last);
            }
            None => self.read_unusual_line(line, is_last),
        }
    }

    fn read_unusual_line(&mut self, line: &str, is_last: bool) {
        let Self { expected, origin, documents, reader } = self;
        let mut identify = |frame: &str, reader: &mut Reader| {
            if origin.is_none() {
                *origin = origin_of(frame);
                if let (Some(Origin::Output(agent)), None) = (*origin, *expected) {
                    reader.set_agent(agent);
                }
            }
        };
        let plain = escapes::strip(line);
        let line = plain.as_deref().unwrap_or(line);
        let indented = line.starts_with([' ', '\t']);
        let line = escapes::trim(line);
        let taken = documents.take(line, indented, DEFAULT_MAX_LINE_BYTES, |piece| match piece {
            Piece::Frame(frame) => {
                identify(frame, reader);
                reader.read_line(frame, |_, _, _| {});
            }
            Piece::Oversized => reader.skip_oversized_line(DEFAULT_MAX_LINE_BYTES),
            Piece::Abandoned => reader.tally.noise("{"),
        });
        if !taken {
            identify(line, reader);
            if is_last { reader.read_last_line(line, |_, _, _| {}) } else { reader.read_line(line, |_, _, _| {}) }
        }
    }

    fn check_origin(&self, exit_code: Option<i32>) -> Result<(), NotATranscript> {
        let counts = self.reader.tally.counts;
        let no_lines = counts.events + counts.noise_lines + counts.oversized_lines == 0;
        match (self.origin, self.expected) {
            (Some(Origin::Output(found)), Some(expected)) if found != expected => {
                Err(NotATranscript::OtherAgent { expected, found })
            }
            (Some(Origin::Output(_)), _) => Ok(()),
            (Some(Origin::Other(format)), _) => Err(NotATranscript::OtherFormat(format)),
            // A CLI that fails to start, or dies in its first frame, leaves no frames. That is never a success.
            (None, Some(_)) if exit_code.is_some_and(|code| code != 0) => Ok(()),
            (None, Some(_)) if counts.events > counts.unknown_events => Ok(()),
            (None, Some(_)) if no_lines && (counts.truncated || exit_code.is_some()) => Ok(()),
            (None, _) if no_lines && !counts.truncated => Err(NotATranscript::Empty),
            (None, _) if counts.oversized_lines > 0 => Err(NotATranscript::OnlyOversized),
            (None, _) => Err(NotATranscript::NoFrames),
        }
    }
}

/// Other logs have a `type` of `user` or `result` too, so a frame needs a second mark to tell.
fn origin_of(line: &str) -> Option<Origin> {
    shape! {
        struct Marks<'a> {
            kind = "type": Json<'a>,
            subtype: Json<'a>,
            is_error: Json<'a>,
            message: Json<'a>,
            payload: Json<'a>,
            method: Json<'a>,
            parent_uuid = "parentUuid": Json<'a>,
        }
    }
    let marks: Marks = fields_of(line);
    if marks.method.text().is_some_and(|method| method.starts_with("thread/")) {
        return Some(Origin::Other("a Codex app-server conversation"));
    }
    match &*marks.kind.text()? {
        _ if !marks.parent_uuid.is_absent() => Some(Origin::Other("a Claude Code session file")),
        "session_meta" if marks.payload.is_object() => Some(Origin::Other("a Codex rollout file")),
        "system" | "result" if marks.subtype.is_string() || marks.is_error.bool().is_some() => {
            Some(Origin::Output(Agent::Claude))
        }
        "assistant" | "user" if marks.message.is_object() => Some(Origin::Output(Agent::Claude)),
        "thread.started" | "turn.started" | "turn.completed" | "turn.failed" | "item.started" | "item.updated"
        | "item.completed" => Some(Origin::Output(Agent::Codex)),
        _ => None,
    }
}
