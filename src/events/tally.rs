//! What the frames have said so far, in terms that fit every agent.

use serde_json::value::RawValue;

use super::event::{Event, EventFilter, EventKind};
use super::summary::{Failure, StreamCounts, ToolStatus, Usage};
use super::tool_calls::ToolCalls;
use crate::json::{Json, parse, shape};

/// Ids and tool names are cut to this length in a summary.
pub const MAX_NAME_BYTES: usize = 512;
/// Warnings and failure messages are cut to this length in a summary.
pub const MAX_MESSAGE_BYTES: usize = 4096;
const MAX_WARNINGS: usize = 100;
const MAX_NOISE_SAMPLE_BYTES: usize = 1024;

/// The start of `text`, cut between characters.
pub fn clip(text: &str, max_bytes: usize) -> &str {
    let end = (0..=max_bytes.min(text.len())).rfind(|&index| text.is_char_boundary(index));
    &text[..end.unwrap_or(0)]
}

#[derive(Debug, Default)]
pub enum Turn {
    #[default]
    NotBegun,
    Running,
    Ended(Option<Failure>),
}

/// What a supervisor needs to know in order to keep time.
#[derive(Clone, Copy, Debug)]
#[allow(clippy::struct_excessive_bools, reason = "they are separate observations")]
pub struct Progress {
    pub turn_running: bool,
    /// The latest turn has its terminal frame.
    pub turn_ended: bool,
    /// The CLI may begin another turn unasked, to tell the model that a background task has ended.
    pub turn_may_follow: bool,
    pub in_tool_call: bool,
    pub background_tasks: usize,
    pub tool_calls: u64,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub filter: EventFilter,
    pub events: Vec<Event>,
    pub turn: Turn,
    pub session_id: Option<String>,
    announced: bool,
    /// The latest candidate for the answer, still as JSON: most are replaced without ever being decoded.
    answer: String,
    pub structured_output: Option<Box<RawValue>>,
    pub usage: Option<Usage>,
    pub turn_usage: Option<Usage>,
    pub tool_calls: ToolCalls,
    pub warnings: Vec<String>,
    pub unlisted_warnings: u64,
    pub noise_sample: String,
    pub counts: StreamCounts,
}

impl Tally {
    /// Starts afresh for another turn of the same conversation, and gives back the old tally.
    #[must_use]
    pub fn turn_over(&mut self) -> Self {
        let events = std::mem::take(&mut self.events);
        let session_id = self.session_id.clone();
        let next = Self { filter: self.filter, events, session_id, usage: self.usage, ..Self::default() };
        std::mem::replace(self, next)
    }

    #[inline]
    pub fn emit(&mut self, kind: EventKind, event: impl FnOnce() -> Event) {
        if self.filter.wants(kind) {
            self.events.push(event());
        }
    }

    /// A CLI may introduce itself again on every turn; only a new id is news.
    pub fn start(&mut self, session_id: &str, model: Option<String>, cli_version: Option<String>) {
        let session_id = clip(session_id, MAX_NAME_BYTES);
        if self.announced && self.session_id.as_deref() == Some(session_id) {
            return;
        }
        self.announced = true;
        self.session_id = Some(session_id.to_owned());
        self.emit(EventKind::Started, || Event::Started { session_id: session_id.to_owned(), model, cli_version });
    }

    pub fn turn_has_ended(&self) -> bool {
        matches!(self.turn, Turn::Ended(_))
    }

    pub fn begin_turn(&mut self) {
        if self.turn_has_ended() {
            self.answer.clear();
            self.structured_output = None;
        }
        self.turn = Turn::Running;
    }

    pub fn end_turn(&mut self, mut failure: Option<Failure>) {
        if let Some(Failure { message, .. }) = &mut failure {
            message.truncate(clip(message, MAX_MESSAGE_BYTES).len());
            // A CLI may announce a fatal error before the terminal frame repeats it.
            self.warnings.pop_if(|warning| warning == message);
        }
        self.turn = Turn::Ended(failure);
    }

    pub fn text(&mut self, text: Json, parent_id: Json) {
        if self.filter.wants(EventKind::Text)
            && let Some(text) = text.string()
        {
            self.events.push(Event::Text { text, parent_id: parent_id.string() });
        }
    }

    pub fn reasoning(&mut self, text: Json, parent_id: Json) {
        if self.filter.wants(EventKind::Reasoning)
            && let Some(text) = text.string()
        {
            self.events.push(Event::Reasoning { text, parent_id: parent_id.string() });
        }
    }

    /// Takes `text` as the answer so far, unless it is empty or no string.
    pub fn propose_answer(&mut self, text: Json) {
        if let Some(raw) = text.raw().filter(|&raw| text.is_string() && raw != "\"\"") {
            raw.clone_into(&mut self.answer);
        }
    }

    pub fn answer(&self) -> Option<String> {
        parse::<Json>(&self.answer).ok()?.string()
    }

    pub fn tool_call(&mut self, id: &str, name: &str, parent_id: Json, input: impl FnOnce() -> Option<Box<RawValue>>) {
        self.tool_calls.open(id, name, parent_id.text().as_deref());
        self.emit(EventKind::ToolCall, || Event::ToolCall {
            id: id.to_owned(),
            name: name.to_owned(),
            input: input(),
            parent_id: parent_id.string(),
        });
    }

    pub fn tool_result(&mut self, id: &str, status: ToolStatus, output: impl FnOnce() -> String) {
        self.tool_calls.close(id, status);
        self.emit(EventKind::ToolResult, || Event::ToolResult { id: id.to_owned(), status, output: output() });
    }

    pub fn retry(&mut self, message: &str) {
        self.list_warning(message);
        self.emit(EventKind::Retry, || Event::Retry { message: message.to_owned() });
    }

    pub fn warn(&mut self, message: &str) {
        self.list_warning(message);
        self.emit(EventKind::Warning, || Event::Warning { message: message.to_owned() });
    }

    pub fn unknown(&mut self, line: &str) {
        self.counts.unknown_events += 1;
        self.emit(EventKind::Unknown, || Event::Unknown { raw: line.to_owned() });
    }

    pub fn noise(&mut self, line: &str) {
        self.counts.noise_lines += 1;
        if let Some(room @ 1..) = MAX_NOISE_SAMPLE_BYTES.checked_sub(self.noise_sample.len()) {
            self.noise_sample.push_str(clip(line, room));
            self.noise_sample.push('\n');
        }
    }

    fn list_warning(&mut self, message: &str) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(clip(message, MAX_MESSAGE_BYTES).to_owned());
        } else {
            self.unlisted_warnings += 1;
        }
    }
}

/// The text of a tool's output: a string, or the text blocks of a list, one to a line.
pub fn content_text(content: Json) -> String {
    shape! {
        struct Block<'a> { text: Json<'a> }
    }
    content.string().unwrap_or_else(|| {
        let mut joined = String::new();
        content.for_each_element(|block| {
            if let Some(text) = block.read::<Option<Block>>().and_then(|block| block.text.text()) {
                joined.push_str(if joined.is_empty() { "" } else { "\n" });
                joined.push_str(&text);
            }
        });
        joined
    })
}
