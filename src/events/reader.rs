//! Reads one agent's output, line by line.

use std::path::PathBuf;

use super::event::{Event, EventFilter, EventKind};
use super::summary::{Failure, FailureKind, Summary, Usage};
use super::tally::{Progress, Tally, Turn};
use super::verdict::{self, Circumstances};
use crate::json::{Json, close_prefix, parse};
use crate::stream::escapes;
use crate::stream::lines::{self, Line, LineFramer};

pub const DEFAULT_MAX_LINE_BYTES: usize = 64 * 1024 * 1024;

/// What a frame means to whoever drives the CLI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKind {
    Ordinary,
    /// Of a type that this version does not know.
    Unknown,
    /// A terminal frame.
    TurnEnd,
    /// A request, a reply or a change of state, for the driver to read.
    Control,
    /// A line over the limit, of which the driver gets only the start.
    Skipped,
}

/// Knows the frames of one CLI.
pub trait Dialect: Send {
    /// `None` if the line is no frame.
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<FrameKind>;

    /// Takes what can be read of a line that was too long, which may be nothing. What is absent there is unknown.
    fn read_start(&mut self, _start: &str, _tally: &mut Tally) {}

    /// How the replies begin that hold the user's account or settings. Only the protocol gets to see them.
    fn private_prefixes(&self) -> &'static [&'static str] {
        &[]
    }

    /// While one is outstanding, a result is not the end of the run.
    fn background_tasks(&self) -> usize {
        0
    }

    /// Whether the CLI may begin another turn unasked.
    fn turn_may_follow(&self) -> bool {
        false
    }

    /// Another file of the conversation, whose lines are to come next. It is asked for after each line of a saved file.
    fn enter_file(&mut self, _tally: &mut Tally, _is_at_end: bool) -> Option<PathBuf> {
        None
    }

    /// The file that was entered last has ended, or could not be read.
    fn leave_file(&mut self, _tally: &mut Tally, _was_read: bool) {}

    /// Adds what can only be said when the turn is summarized.
    fn conclude(&self, _tally: &mut Tally, _circumstances: &Circumstances) {}
}

struct NoFrames;

impl Dialect for NoFrames {
    fn read(&mut self, _: &str, _: &mut Tally) -> Option<FrameKind> {
        None
    }
}

/// Turns lines into events and a summary, in memory that does not grow with the stream.
pub struct Reader {
    agent: &'static str,
    dialect: Box<dyn Dialect>,
    pub tally: Tally,
}

impl Reader {
    /// It makes no events until it is given a filter.
    pub fn new(agent: &'static str, dialect: Box<dyn Dialect>) -> Self {
        Self { agent, dialect, tally: Tally::default() }
    }

    pub fn set_filter(&mut self, filter: EventFilter) {
        self.tally.filter = filter;
    }

    /// Reads one line. If it is a frame, `on_frame` then gets it, without any terminal escapes around it.
    pub fn read_line(&mut self, line: &str, on_frame: impl FnOnce(&mut Self, FrameKind, &str)) {
        let plain;
        let mut line = escapes::trim(line);
        let mut kind = self.read_frame(line);
        if kind.is_none()
            && let Some(stripped) = escapes::strip(line)
        {
            plain = stripped;
            line = escapes::trim(&plain);
            kind = self.read_frame(line);
        }
        match kind {
            Some(kind) => on_frame(self, kind, line),
            None if line.is_empty() => {}
            None => self.tally.noise(line),
        }
    }

    /// Reads a last line that has no line feed, and may have been cut short.
    pub fn read_last_line(&mut self, line: &str, on_frame: impl FnOnce(&mut Self, FrameKind, &str)) {
        let plain = escapes::strip(line);
        let line = escapes::trim(plain.as_deref().unwrap_or(line));
        if line.starts_with('{') && parse::<Json>(line).is_err() {
            self.tally.counts.truncated = true;
        } else {
            self.read_line(line, on_frame);
        }
    }

    pub fn skip_oversized_line(&mut self, head: &str, max_line_bytes: usize) {
        if self.is_private(head) {
            return;
        }
        self.tally.counts.oversized_lines += 1;
        self.tally.warn(&format!("a line of more than {max_line_bytes} bytes was skipped"));
        if head.is_empty() || escapes::trim(head).starts_with('{') {
            self.dialect.read_start(&close_prefix(escapes::trim(head)), &mut self.tally);
        }
    }

    pub fn enter_file(&mut self, is_at_end: bool) -> Option<PathBuf> {
        self.dialect.enter_file(&mut self.tally, is_at_end)
    }

    pub fn leave_file(&mut self, was_read: bool) {
        self.dialect.leave_file(&mut self.tally, was_read);
    }

    /// Adds a warning of the driver's own to the events and the summary.
    pub fn warn(&mut self, message: &str) {
        self.tally.warn(message);
    }

    /// Ends a turn that will get no terminal frame, because the CLI refused or dropped its prompt.
    pub fn fail_turn(&mut self, failure: Failure) {
        self.tally.end_turn(Some(failure));
    }

    /// Ends a turn whose terminal frame was skipped.
    pub fn lose_result(&mut self) {
        self.fail_turn(Failure::new(FailureKind::NoResult, "the result was longer than maxLineBytes"));
    }

    /// Forgets a turn that nobody asked for. Its usage stays in the total, and its warnings go to the next summary.
    pub fn discard_turn(&mut self) {
        let discarded = self.tally.turn_over();
        (self.tally.warnings, self.tally.unlisted_warnings) = (discarded.warnings, discarded.unlisted_warnings);
    }

    /// A reader of the same conversation that has read nothing, to summarize a turn that never began.
    #[must_use]
    pub fn blank(&self) -> Self {
        let mut blank = Self::new(self.agent, Box::new(NoFrames));
        (blank.tally.session_id, blank.tally.usage) = (self.tally.session_id.clone(), self.tally.usage);
        blank
    }

    pub fn agent(&self) -> &'static str {
        self.agent
    }

    /// The events since the last call.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.tally.events)
    }

    pub fn session_id(&self) -> Option<&str> {
        self.tally.session_id.as_deref()
    }

    /// What the latest turn used, if its terminal frame said so.
    pub fn turn_usage(&self) -> Option<Usage> {
        self.tally.turn_usage
    }

    pub fn progress(&self) -> Progress {
        Progress {
            turn_running: matches!(self.tally.turn, Turn::Running),
            turn_ended: self.tally.turn_has_ended(),
            turn_may_follow: self.dialect.turn_may_follow(),
            in_tool_call: self.tally.tool_calls.any_open(),
            background_tasks: self.dialect.background_tasks(),
            tool_calls: self.tally.tool_calls.count(),
            spent: self.tally.spent_in_turn(),
        }
    }

    /// Summarizes what has been read since the last summary. The session id and the total usage carry over.
    pub fn take_summary(&mut self, circumstances: &Circumstances) -> Summary {
        self.dialect.conclude(&mut self.tally, circumstances);
        for _ in 0..self.tally.waiting_steers {
            self.tally.warn("the turn ended before the model was given a steering message");
        }
        let answer = self.tally.structured_output.take();
        self.tally.structured_output = self.tally.unless_too_wide("the structured answer", answer);
        verdict::summarize(self.agent, self.tally.turn_over(), circumstances)
    }

    pub fn private_prefixes(&self) -> &'static [&'static str] {
        self.dialect.private_prefixes()
    }

    fn is_private(&self, line: &str) -> bool {
        self.private_prefixes().iter().any(|prefix| line.starts_with(prefix))
    }

    fn read_frame(&mut self, line: &str) -> Option<FrameKind> {
        if !(line.starts_with('{') && line.ends_with('}')) {
            return None;
        }
        if self.is_private(line) {
            return Some(FrameKind::Control);
        }
        let place = self.tally.events.len();
        let kind = self.dialect.read(line, &mut self.tally)?;
        // Only now is the line known to be a frame. Its event comes before those that it gave rise to.
        let made = self.tally.events.len();
        self.tally.emit(EventKind::Frame, || Event::Frame { raw: line.to_owned() });
        if self.tally.events.len() > made {
            self.tally.events[place..].rotate_right(1);
        }
        self.tally.counts.events += 1;
        if kind == FrameKind::Unknown {
            self.tally.unknown(line);
        }
        Some(kind)
    }
}

/// A [`Reader`] behind a line framer, for the chunks of a pipe.
pub struct StreamReader {
    pub reader: Reader,
    framer: LineFramer,
    max_line_bytes: usize,
}

impl StreamReader {
    pub fn new(reader: Reader, max_line_bytes: usize) -> Self {
        // The caller never gets these replies, so cannot have allowed for their length.
        let framer = LineFramer::new(max_line_bytes).allowing(reader.private_prefixes(), DEFAULT_MAX_LINE_BYTES);
        Self { reader, framer, max_line_bytes }
    }

    pub fn push(&mut self, mut chunk: &[u8], mut on_frame: impl FnMut(&mut Reader, FrameKind, &str)) {
        while let Some(line) = self.framer.next_line(&mut chunk) {
            match line {
                Line::Whole(bytes) => self.reader.read_line(&lines::decode(bytes), &mut on_frame),
                Line::Oversized => {
                    let head = lines::decode(self.framer.skipped_head());
                    self.reader.skip_oversized_line(&head, self.max_line_bytes);
                    on_frame(&mut self.reader, FrameKind::Skipped, &head);
                }
            }
        }
    }

    /// Ends the stream.
    pub fn finish(&mut self, on_frame: impl FnOnce(&mut Reader, FrameKind, &str)) {
        if let Some(rest) = self.framer.finish() {
            self.reader.read_last_line(&lines::decode(rest), on_frame);
        }
    }
}
