//! What the frames have said so far, in terms that fit every agent.

use std::cmp::Ordering;
use std::path::PathBuf;

use serde_json::value::RawValue;

use super::call::{CallDetails, CallEnd, CallKind};
use super::event::{Event, EventFilter, EventKind, PlanStep};
use super::moment::Moment;
use super::spending::Spending;
use super::subagents::Subagents;
use super::summary::{Failure, FailureKind, StreamCounts, ToolStatus, Usage};
use super::tool_calls::ToolCalls;
use crate::json::{Json, MAX_VALUES, parse, shape};

/// Ids and tool names are cut to this length in a summary.
pub const MAX_NAME_BYTES: usize = 512;
/// Warnings and failure messages are cut to this length in a summary.
pub const MAX_MESSAGE_BYTES: usize = 4096;
pub const UNREADABLE_TOKENS: &str = "a count of tokens is not a whole number, and was left out";
/// Events are taken after each read, so only a frame with this many parts can reach it.
const MAX_UNTAKEN_EVENTS: usize = 20_000;
/// Of an answer that comes in several messages.
const MAX_ANSWER_BYTES: usize = 64 * 1024 * 1024;
const MAX_FOLDER_BYTES: usize = 4096;
const MAX_PLAN_STEPS: usize = 1000;
const MAX_WARNINGS: usize = 100;
const MAX_NOISE_SAMPLE_BYTES: usize = 1024;

/// The start of `text`, cut between characters.
pub fn clip(text: &str, max_bytes: usize) -> &str {
    if text.len() <= max_bytes {
        return text;
    }
    let end = (0..=max_bytes).rfind(|&index| text.is_char_boundary(index));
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
pub struct Progress {
    pub turn_running: bool,
    /// The latest turn has its terminal frame.
    pub turn_ended: bool,
    /// The CLI may begin another turn unasked, to tell the model that a background task has ended.
    pub turn_may_follow: bool,
    pub in_tool_call: bool,
    pub background_tasks: usize,
    pub tool_calls: u64,
    /// By the turn so far.
    pub spent: Option<Usage>,
}

/// A tool call that has begun.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub parent_id: Option<&'a str>,
    pub kind: CallKind,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub filter: EventFilter,
    pub events: Vec<Event>,
    /// Of the latest record, if a log is being read.
    pub moment: Moment,
    pub turn: Turn,
    pub session_id: Option<String>,
    /// Where the CLI works. It is empty unless that is known.
    pub folder: PathBuf,
    announced: bool,
    /// The latest candidate for the answer, still as JSON: most are replaced without ever being decoded.
    answer: String,
    /// The messages before it that are part of the answer too.
    answer_parts: String,
    /// A line that was skipped may have held the answer.
    pub answer_lost: bool,
    pub structured_output: Option<Box<RawValue>>,
    pub usage: Option<Usage>,
    pub turn_usage: Option<Usage>,
    pub spending: Spending,
    pub models: Vec<String>,
    pub subagents: Subagents,
    /// Steering messages that the model has not been given yet.
    pub waiting_steers: usize,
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
        let next = Self {
            filter: self.filter,
            events: std::mem::take(&mut self.events),
            session_id: self.session_id.clone(),
            folder: std::mem::take(&mut self.folder),
            usage: self.usage,
            spending: std::mem::take(&mut self.spending),
            subagents: std::mem::take(&mut self.subagents),
            ..Self::default()
        };
        std::mem::replace(self, next)
    }

    #[inline]
    pub fn emit(&mut self, kind: EventKind, event: impl FnOnce() -> Event) {
        if !self.filter.wants(kind) {
            return;
        }
        match self.events.len().cmp(&MAX_UNTAKEN_EVENTS) {
            Ordering::Less => self.events.push(event()),
            Ordering::Equal => {
                let message = format!("a frame made more than {MAX_UNTAKEN_EVENTS} events, and the rest were dropped");
                self.list_warning(&message);
                // Something has to take the place, or every further event would warn again.
                let is_wanted = self.filter.wants(EventKind::Warning);
                self.events.push(if is_wanted { Event::Warning { message } } else { event() });
            }
            Ordering::Greater => {}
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

    pub fn set_folder(&mut self, cwd: Json) {
        if let Some(cwd) = cwd.text().filter(|cwd| cwd.len() <= MAX_FOLDER_BYTES && self.folder.as_os_str() != &**cwd) {
            self.folder = cwd.into_owned().into();
        }
    }

    pub fn turn_has_ended(&self) -> bool {
        matches!(self.turn, Turn::Ended(_))
    }

    pub fn begin_turn(&mut self) {
        if self.turn_has_ended() {
            (self.answer, self.answer_parts, self.answer_lost) = Default::default();
            self.structured_output = None;
        }
        self.turn = Turn::Running;
    }

    pub fn end_turn(&mut self, mut failure: Option<Failure>) {
        if failure.is_none() && self.answer_lost {
            failure = Some(Failure::new(FailureKind::NoResult, "the answer was longer than maxLineBytes"));
        }
        if let Some(Failure { message, .. }) = &mut failure {
            message.truncate(clip(message, MAX_MESSAGE_BYTES).len());
            // A CLI may announce a fatal error before the terminal frame repeats it.
            self.warnings.pop_if(|warning| warning == message);
        }
        self.turn = Turn::Ended(failure);
    }

    /// Reports a block of text or of reasoning, or a delta of one, as `kind` says.
    #[inline]
    pub fn words(&mut self, kind: EventKind, text: Json, parent_id: Option<&str>, block_id: impl FnOnce() -> String) {
        if !text.is_string() {
            return;
        }
        self.emit(kind, || {
            let (text, block_id, parent_id) =
                (text.string().unwrap_or_default(), block_id(), parent_id.map(Into::into));
            match kind {
                EventKind::Reasoning => Event::Reasoning { text, block_id, parent_id },
                EventKind::TextDelta => Event::TextDelta { text, block_id, parent_id },
                EventKind::ReasoningDelta => Event::ReasoningDelta { text, block_id, parent_id },
                _ => Event::Text { text, block_id, parent_id },
            }
        });
    }

    pub fn prompt(&mut self, text: impl FnOnce() -> String) {
        self.emit(EventKind::Prompt, || Event::Prompt { text: text() });
    }

    /// Reports the whole plan. `list` is given a function to call for each step.
    pub fn plan(&mut self, list: impl FnOnce(&mut dyn FnMut(PlanStep))) {
        if !self.filter.wants(EventKind::Plan) {
            return;
        }
        let (mut steps, mut is_cut) = (Vec::new(), false);
        list(&mut |step| if steps.len() < MAX_PLAN_STEPS { steps.push(step) } else { is_cut = true });
        if is_cut {
            self.warn(&format!("only the first {MAX_PLAN_STEPS} steps of the plan are listed"));
        }
        self.emit(EventKind::Plan, || Event::Plan { steps });
    }

    /// Takes `text` as the answer so far, unless it is empty or no string.
    pub fn propose_answer(&mut self, text: Json) {
        if let Some(raw) = text.raw().filter(|&raw| text.is_string() && raw != "\"\"") {
            raw.clone_into(&mut self.answer);
            self.answer_lost = false;
        }
    }

    /// The same for a text that was put together from deltas. With an empty one there is no answer.
    pub fn replace_answer(&mut self, text: &str) {
        self.answer = if text.is_empty() { String::new() } else { serde_json::Value::from(text).to_string() };
        self.answer_lost = false;
    }

    /// Takes `text` as a part of the answer, which later messages add to.
    pub fn add_to_answer(&mut self, text: &str) {
        self.answer.clear();
        if self.answer_parts.len() + text.len() > MAX_ANSWER_BYTES {
            return self
                .warn(&format!("the parts of the answer passed {MAX_ANSWER_BYTES} bytes, and one was left out"));
        }
        self.answer_parts.extend([if self.answer_parts.is_empty() { "" } else { "\n\n" }, text]);
    }

    pub fn lose_answer(&mut self) {
        self.answer.clear();
        self.answer_lost = true;
    }

    /// Without the parts before it.
    pub fn last_answer(&self) -> Option<String> {
        parse::<Json>(&self.answer).ok()?.string()
    }

    pub fn answer(&self) -> Option<String> {
        match (self.answer_parts.as_str(), self.last_answer()) {
            ("", last) => last,
            (parts, None) => Some(parts.to_owned()),
            (parts, Some(last)) => Some([parts, &last].join("\n\n")),
        }
    }

    /// The value, unless JavaScript would stall on it.
    pub fn unless_too_wide(&mut self, what: &str, value: Option<Box<RawValue>>) -> Option<Box<RawValue>> {
        if value.as_deref().is_some_and(|value| Json::from(value).is_too_wide()) {
            self.warn(&format!("{what} has more than {MAX_VALUES} values, and was left out"));
            return None;
        }
        value
    }

    /// The call's details and its input are decoded only if they are kept.
    pub fn tool_call(
        &mut self,
        call: Call,
        details: impl FnOnce() -> CallDetails,
        input: impl FnOnce() -> Option<Box<RawValue>>,
    ) {
        let (id, name) = (clip(call.id, MAX_NAME_BYTES), clip(call.name, MAX_NAME_BYTES));
        let is_wanted = self.filter.wants(EventKind::ToolCall);
        let details = if is_wanted || self.tool_calls.has_room() {
            details().resolved(&self.folder)
        } else {
            CallDetails::of_kind(call.kind)
        };
        if is_wanted {
            let input = self.unless_too_wide("the input of a tool call", input());
            let (CallDetails { kind, command, paths }, parent_id) = (details.clone(), call.parent_id.map(Into::into));
            let (id, name) = (id.to_owned(), name.to_owned());
            self.emit(EventKind::ToolCall, || Event::ToolCall { id, name, input, parent_id, kind, command, paths });
        }
        self.tool_calls.open(id, name, call.parent_id, details);
        if let Some(now) = self.moment.at_ms {
            self.tool_calls.start_clock(id, Some(now));
        }
    }

    /// Counts a call whose input was on a line that was skipped.
    pub fn unread_tool_call(&mut self, call: Call) {
        self.tool_call(call, || CallDetails::of_kind(call.kind), || None);
    }

    pub fn tool_result(&mut self, id: &str, mut end: CallEnd, output: impl FnOnce() -> String) {
        let id = clip(id, MAX_NAME_BYTES);
        if let Some(now) = self.moment.at_ms.filter(|_| end.status != ToolStatus::Denied) {
            end.duration_ms = end.duration_ms.or_else(|| now.checked_sub(self.tool_calls.started_at(id)?));
        }
        let CallEnd { status, exit_code, duration_ms } = self.tool_calls.close(id, end);
        self.emit(EventKind::ToolResult, || Event::ToolResult {
            id: id.to_owned(),
            status,
            output: output(),
            exit_code,
            duration_ms,
        });
    }

    pub fn retry(&mut self, message: &str) {
        self.list_warning(message);
        self.emit(EventKind::Retry, || Event::Retry { message: message.to_owned() });
    }

    pub fn warn(&mut self, message: &str) {
        self.list_warning(message);
        self.emit(EventKind::Warning, || Event::Warning { message: message.to_owned() });
    }

    /// For a flaw that every frame may have.
    pub fn warn_once(&mut self, message: &str) {
        if self.unlisted_warnings == 0 && !self.warnings.iter().any(|listed| listed == message) {
            self.warn(message);
        }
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

/// An id as it is kept.
pub fn short_id(id: Json) -> Option<String> {
    id.text().map(|text| clip(&text, MAX_NAME_BYTES).to_owned())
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
