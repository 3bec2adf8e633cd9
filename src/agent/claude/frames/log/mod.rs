//! Claude Code's session logs, whose messages are those of its output. Nothing marks the end of a turn.

mod endings;
mod ledger;
pub mod record;
mod seen;
mod starts;
mod subagents;
mod user;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::{Block, Frame, Frames, actions, calls};
use crate::events::{
    CallKind, Circumstances, Dialect, Failure, FailureKind, FrameKind, Moment, Tally, ToolStatus, Turn,
};
use crate::events::{content_text, short_id};
use crate::json::{Json, fields_of, parse, shape};
use endings::Silence;
use ledger::Ledger;
pub use record::is_record;
use record::{Attachment, Record};
use seen::Seen;
use starts::{Start, Starts};
use subagents::Subagents;
use user::Said;

/// Beyond this many background tasks at once, the oldest is forgotten.
const MAX_TASKS: usize = 256;

shape! {
    struct ApiError<'a> { status = "apiErrorStatus": Json<'a> }
    struct Retry<'a> { attempt = "retryAttempt": Json<'a>, limit = "maxRetries": Json<'a>, error: Option<Cause<'a>> }
    struct Cause<'a> { status: Json<'a> }
}

#[derive(Default)]
pub struct Log {
    frames: Frames,
    ledger: Ledger,
    /// The ids of records and of calls. The CLI can write a record again, after a compaction or into a subagent's file.
    seen: Seen,
    silence: Silence,
    starts: Starts,
    subagents: Subagents,
    /// The files that are to be read next, each with the call that started its subagent.
    due: VecDeque<(PathBuf, String)>,
    /// Those calls, for the files that are being read.
    parents: Vec<String>,
    /// Whether the log is itself a subagent's file, as its first message tells.
    is_sidechain: Option<bool>,
    /// The calls that started the tasks which are still in the background.
    tasks: VecDeque<String>,
    /// One of them is a subagent, and the CLI has not exited.
    awaited: Vec<String>,
    /// An older CLI begins a resumed conversation's log with the records of the earlier one, under its id.
    session_id: String,
    last_message_ms: Option<u64>,
}

impl Dialect for Log {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<FrameKind> {
        let record = parse::<Option<Record>>(line).ok()??;
        let kind = record.kind.text()?;
        if record.uuid.text().is_some_and(|uuid| !self.seen.insert(&uuid)) {
            return Some(FrameKind::Ordinary);
        }
        tally.set_moment(record.timestamp);
        if self.parents.is_empty() {
            self.read_session(&record, tally);
        }
        let parent_id = self.parent_of(&record);
        match &*kind {
            "assistant" => self.read_assistant(record, line, parent_id.as_deref(), tally),
            "user" => self.read_user(&record, line, parent_id.is_none(), tally),
            "system" => self.read_system(&record, line, parent_id.is_none(), tally),
            "attachment" => self.read_attachment(&record.attachment.unwrap_or_default(), parent_id.is_none(), tally),
            "call-started" => self.starts.add(line, &tally.moment),
            "cost-state" if self.parents.is_empty() => {
                self.awaited.clear();
                self.silence.read_exit(tally);
                self.ledger.settle(line, tally);
            }
            "file-history-snapshot" | "progress" | "summary" => {}
            // The CLI keeps many kinds of note about the session, none of which is part of the conversation.
            _ if record.session_id.is_string() && record.parent_uuid.is_absent() => {}
            _ => return Some(FrameKind::Unknown),
        }
        Some(FrameKind::Ordinary)
    }

    fn enter_file(&mut self, tally: &mut Tally, is_at_end: bool) -> Option<PathBuf> {
        if is_at_end && self.due.is_empty() {
            self.ledger.is_closed = true;
            self.subagents.list(&self.session_id, tally);
            self.due.extend(self.subagents.left_over(&self.session_id));
            if self.due.is_empty() {
                self.add_lost_calls(tally);
            }
        }
        let (path, call_id) = self.due.pop_front()?;
        self.parents.push(call_id);
        Some(path)
    }

    fn leave_file(&mut self, _: &mut Tally, was_read: bool) {
        self.parents.pop();
        if !was_read {
            self.ledger.leave_out("a subagent");
        }
    }

    fn conclude(&self, tally: &mut Tally, _: &Circumstances) {
        if !self.session_id.is_empty() {
            tally.session_id = Some(self.session_id.clone());
        }
        if matches!(tally.turn, Turn::Ended(None)) && !self.awaited.is_empty() {
            let message = "the log ends before the turn about a subagent in the background";
            tally.end_turn(Some(Failure::new(FailureKind::NoResult, message)));
        }
        for call_id in &self.tasks {
            tally.tool_calls.revise(call_id, ToolStatus::Unfinished);
        }
        if matches!(tally.turn, Turn::Running) {
            tally.warn("usage leaves out the work that was unfinished at the end");
        }
        self.silence.conclude(tally);
        self.ledger.warn_of_gaps(tally);
    }
}

impl Log {
    pub fn new(path: Option<&Path>) -> Self {
        Self { subagents: Subagents::beside(path), ..Self::default() }
    }

    fn read_session(&mut self, record: &Record, tally: &mut Tally) {
        if !record.session_id.is(&self.session_id) {
            self.session_id = short_id(record.session_id).unwrap_or(std::mem::take(&mut self.session_id));
            // Another log has been appended, whose notes come before its first message.
            if record.kind.is("api-request-route") && self.is_sidechain.is_some() {
                tally.start(&self.session_id, None, None);
            }
        }
        if record.parent_uuid.is_absent() {
            return;
        }
        self.last_message_ms = tally.moment.at_ms;
        let is_first = self.is_sidechain.is_none();
        self.is_sidechain.get_or_insert(record.is_sidechain.bool() == Some(true));
        if (is_first || record.parent_uuid.is_nullish() && record.kind.is("user")) && !self.session_id.is_empty() {
            tally.start(&self.session_id, None, short_id(record.version));
        }
    }

    fn parent_of(&self, record: &Record) -> Option<String> {
        // An older CLI wrote its subagents' records into the log itself.
        let is_inline = record.is_sidechain.bool() == Some(true) && self.is_sidechain == Some(false);
        let inline = || is_inline.then(|| short_id(record.agent_id).unwrap_or_else(|| "subagent".to_owned()));
        self.parents.last().cloned().or_else(inline)
    }

    fn read_assistant(&mut self, record: Record, line: &str, parent_id: Option<&str>, tally: &mut Tally) {
        let Some(message) = &record.message else { return };
        let is_synthetic = message.model.is("<synthetic>");
        if record.is_api_error.bool() == Some(true) || record.error.is_string() {
            return read_api_error(&record, line, parent_id.is_none(), tally);
        }
        // The CLI's own words, such as those with which it closes a cut turn on resume.
        if is_synthetic {
            return;
        }
        if record.is_aborted.bool() == Some(true) {
            self.ledger.leave_out("the output of a request that was cut off");
        }
        let (mut has_text, mut has_call) = (false, false);
        message.content.for_each(|block| {
            let Block { kind, id, name, .. } = block.unwrap_or_default();
            has_text |= kind.is("text");
            if let Some(id) = id.text().filter(|_| kind.is("tool_use")) {
                has_call = true;
                self.seen.insert(&id);
                if actions::kind_of(&name.text().unwrap_or_default()) == CallKind::Subagent {
                    self.subagents
                        .list(&short_id(record.copied_from).unwrap_or_else(|| self.session_id.clone()), tally);
                    self.due.extend(self.subagents.started_by(&id).map(|path| (path, id.into_owned())));
                }
            }
        });
        if has_call {
            tally.set_folder(record.cwd);
        }
        let is_last = message.stop_reason.is("end_turn") || message.stop_reason.is("stop_sequence");
        if parent_id.is_none() {
            self.silence.read_reply(is_last);
        }
        // Each block has its message's reason, so a log that ends after the reasoning must not pass for answered.
        let ends_turn = parent_id.is_none() && has_text && is_last;
        let frame = Frame { message: record.message, ..Frame::default() };
        self.frames.read_assistant(&frame, parent_id, tally);
        frame.message.iter().for_each(|message| self.ledger.count(message, parent_id, tally));
        if ends_turn {
            tally.end_turn(None);
        }
    }

    fn read_user(&mut self, record: &Record, line: &str, is_main: bool, tally: &mut Tally) {
        let Some(message) = &record.message else { return };
        let mut has_results = false;
        message.content.for_each(|block| {
            if let Some(block) = block.filter(|block| block.kind.is("tool_result")) {
                has_results = true;
                self.read_result(&block, record, line, tally);
            }
        });
        if !has_results && record.is_meta.bool() != Some(true) {
            self.read_said(Said::of_record(line), is_main, tally);
        } else if is_main && record.ends_turn.bool() == Some(true) {
            tally.end_turn(None);
        } else if is_main && !has_results {
            self.silence.read_note(line, tally);
        }
    }

    fn read_result(&mut self, block: &Block, record: &Record, line: &str, tally: &mut Tally) {
        let id = short_id(block.tool_use_id).unwrap_or_default();
        let status = match block.is_error.bool() {
            Some(true) if record.denial.is_string() && !record.call_ended.is("stopped_during_run") => {
                ToolStatus::Denied
            }
            Some(true) => ToolStatus::Failed,
            _ => ToolStatus::Completed,
        };
        if let Some(start) = self.starts.take(&id) {
            tally.tool_calls.start_clock(&id, start.at_ms);
        }
        if let Some(outcome) = &record.outcome {
            let is_subagent = tally.tool_calls.kind_of_open(&id) == Some(CallKind::Subagent);
            if let Some(agent_id) = short_id(outcome.agent_id).filter(|_| is_subagent) {
                self.find_subagent(&agent_id, &id, tally);
            }
            // Such a call has only started the work.
            if outcome.task_id.is_string() || outcome.status.is("async_launched") {
                tally.tool_calls.start_clock(&id, None);
                self.tasks.truncate(MAX_TASKS - 1);
                self.tasks.push_front(id.clone());
                self.awaited.extend((is_subagent && self.awaited.len() < MAX_TASKS).then(|| id.clone()));
            }
        }
        let end = calls::end(&id, status, block.content, record.outcome.as_ref(), tally);
        tally.tool_result(&id, end, || content_text(block.content));
        self.frames.plan.result(&id, line, tally);
    }

    /// Only a newer CLI notes which call a file belongs to.
    fn find_subagent(&mut self, agent_id: &str, call_id: &str, tally: &mut Tally) {
        if self.subagents.has(agent_id) {
            self.due.extend(self.subagents.named(agent_id).map(|path| (path, call_id.to_owned())));
        } else {
            tally.warn(&format!("the file of subagent {agent_id} was not found, so its calls are left out"));
            self.ledger.leave_out("a subagent");
        }
    }

    fn read_attachment(&mut self, attachment: &Attachment, is_main: bool, tally: &mut Tally) {
        if attachment.kind.is("queued_command") {
            self.read_said(Said::of_text(content_text(attachment.prompt)), is_main, tally);
        } else if attachment.kind.is("structured_output") && is_main {
            tally.add_to_answer(attachment.data.raw().unwrap_or_default());
            tally.structured_output = attachment.data.to_raw();
        } else if is_main {
            endings::read_attachment(attachment, tally);
        }
    }

    fn read_said(&mut self, said: Said, is_main: bool, tally: &mut Tally) {
        if let Said::Notification { call_id, status } = &said {
            self.tasks.retain(|task| task != call_id);
            self.awaited.retain(|task| task != call_id);
            tally.tool_calls.revise(call_id, *status);
        }
        match said {
            _ if !is_main => {}
            Said::Prompt(text) | Said::Command { text, begins_turn: true } => {
                // A turn that was killed has no end, and its last words are no answer to this prompt.
                tally.end_turn(None);
                tally.begin_turn();
                self.silence = Silence::Broken;
                tally.prompt(|| text);
            }
            Said::Command { text, .. } => tally.prompt(|| text),
            Said::Notification { .. } => {
                self.silence = Silence::Broken;
                tally.begin_turn();
            }
            Said::Interrupt => tally.end_turn(Some(Failure::interrupted())),
            Said::Note => {}
        }
    }

    fn read_system(&mut self, record: &Record, line: &str, is_main: bool, tally: &mut Tally) {
        match &*record.subtype.text().unwrap_or_default() {
            "api_error" => {
                let Retry { attempt, limit, error } = fields_of(line);
                let [attempt, limit] = [attempt, limit].map(|number| number.count().unwrap_or_default());
                let status = error.and_then(|it| it.status.count()).map(|status| format!(" (HTTP {status})"));
                tally.retry(&format!("retry {attempt} of {limit} after an error{}", status.unwrap_or_default()));
            }
            "informational" if is_main => endings::read_notice(line, tally),
            "compact_boundary" => self.ledger.leave_out("a compaction"),
            // An older CLI leaves out the reason why a message stopped, but tells this in its terminal.
            "turn_duration" if is_main && matches!(tally.turn, Turn::Running) => tally.end_turn(None),
            _ => {}
        }
    }

    /// The calls that ran, but whose messages were never written.
    fn add_lost_calls(&mut self, tally: &mut Tally) {
        for Start { id, name, input, at_ms } in self.starts.take_all() {
            if self.seen.contains(&id) {
                continue;
            }
            let json = input.as_deref().map(Json::from).unwrap_or_default();
            tally.moment = Moment { at_ms, request: None };
            tally.tool_call(self.frames.call(&id, &name, None), || actions::details(&name, json), || json.to_raw());
            self.ledger.leave_out("a request whose records were never written");
            if at_ms >= self.last_message_ms {
                tally.begin_turn();
            }
        }
    }
}

fn read_api_error(record: &Record, line: &str, is_main: bool, tally: &mut Tally) {
    let message = record::text_of(line);
    tally.warn(&message);
    let named = super::result::kind_of_api_error(&record.error.text().unwrap_or_default());
    let status = fields_of::<ApiError>(line).status.count().filter(|_| named == FailureKind::Api);
    if is_main {
        tally.end_turn(Some(Failure::new(status.map_or(named, FailureKind::of_http_status), message)));
    }
}
