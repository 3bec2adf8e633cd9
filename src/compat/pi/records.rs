//! Claude's frames as they were written, for a caller that drives the conversation itself.

use crate::agent::Adapter;
use crate::agent::claude::Claude;
use crate::agent::claude::control::{Frame, Unanswered};
use crate::events::{FrameKind, Reader};
use crate::json::{Json, MAX_VALUES, fields_of, parse};
use crate::stream::lines::{self, Line, LineFramer};
use crate::stream::text::trim;

/// One line of the stream. Each text is valid JSON.
#[derive(Debug, PartialEq, Eq)]
pub enum Record {
    Plain(String),
    /// A `can_use_tool` request with all that an answer needs.
    PermissionRequest(String),
    /// A result, failed or not.
    TurnEnd(String),
    /// A line over the limit, which is skipped.
    Oversized,
    /// A line with more values than JavaScript may be given, which is skipped too.
    TooWide,
}

/// Picks the JSON lines out of a stream, and keeps count of the messages that still wait for a result.
pub struct RecordReader {
    framer: LineFramer,
    conversation: Conversation,
}

struct Conversation {
    reader: Reader,
    unanswered: Unanswered,
    has_had_result: bool,
}

impl RecordReader {
    pub fn new(max_line_bytes: usize) -> Self {
        let reader = Claude.saved_reader();
        let conversation = Conversation { reader, unanswered: Unanswered::default(), has_had_result: false };
        Self { framer: LineFramer::new(max_line_bytes), conversation }
    }

    pub fn push(&mut self, mut chunk: &[u8], records: &mut Vec<Record>) {
        while let Some(line) = self.framer.next_line(&mut chunk) {
            match line {
                Line::Whole(bytes) => self.conversation.read(&lines::decode(bytes), records),
                Line::Oversized => records.push(Record::Oversized),
            }
        }
    }

    /// Ends the stream, and reads its last line if that had no line feed.
    pub fn finish(&mut self, records: &mut Vec<Record>) {
        if let Some(rest) = self.framer.finish() {
            self.conversation.read(&lines::decode(rest), records);
        }
    }

    /// Counts a message that is about to be sent.
    pub fn expect_answer(&mut self, uuid: Option<String>) {
        self.conversation.unanswered.0.push_back(uuid);
    }

    /// Takes back the last [`Self::expect_answer`], because the message was not sent.
    pub fn expect_one_less(&mut self) {
        self.conversation.unanswered.0.pop_back();
    }

    /// The unanswered messages, or 1 during a turn that nobody asked for.
    pub fn active_requests(&self) -> usize {
        let Conversation { reader, unanswered, has_had_result } = &self.conversation;
        unanswered.0.len().max(usize::from(*has_had_result && !reader.progress().turn_ended))
    }

    pub fn session_id(&self) -> Option<&str> {
        self.conversation.reader.session_id()
    }
}

impl Conversation {
    fn read(&mut self, line: &str, records: &mut Vec<Record>) {
        if line.len() > MAX_VALUES && parse::<Json>(trim(line)).is_ok_and(Json::is_too_wide) {
            return records.push(Record::TooWide);
        }
        let mut is_frame = false;
        self.reader.read_line(line, |_, kind, frame| {
            is_frame = true;
            records.push(match kind {
                FrameKind::TurnEnd => {
                    self.has_had_result = true;
                    self.unanswered.strike(&fields_of(frame));
                    Record::TurnEnd(frame.to_owned())
                }
                FrameKind::Control if asks_permission(&fields_of(frame)) => Record::PermissionRequest(frame.to_owned()),
                _ => Record::Plain(frame.to_owned()),
            });
        });
        if !is_frame && parse::<Json>(trim(line)).is_ok() {
            records.push(Record::Plain(trim(line).to_owned()));
        }
    }
}

/// pi's event has every one of these fields.
fn asks_permission(frame: &Frame) -> bool {
    let is_whole = frame.request.as_ref().is_some_and(|request| {
        request.tool_use_id.is_string() && request.tool_name.is_string() && !request.input.is_absent()
    });
    is_whole && frame.request_id.is_string() && frame.permission_request().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn active_after(reader: &mut RecordReader, frame: &str) -> usize {
        reader.push(format!("{frame}\n").as_bytes(), &mut Vec::new());
        reader.active_requests()
    }

    #[test]
    fn one_result_can_answer_several_messages() {
        let mut reader = RecordReader::new(1000);
        for uuid in [None, Some("a"), Some("b"), Some("c")] {
            reader.expect_answer(uuid.map(str::to_owned));
        }
        assert_eq!(active_after(&mut reader, r#"{"type":"result","user_message_uuids":["a"]}"#), 2);
        assert_eq!(active_after(&mut reader, r#"{"type":"result","user_message_uuids":["b","c"]}"#), 0);
    }

    #[test]
    fn a_background_turn_is_active_and_answers_no_message() {
        let mut reader = RecordReader::new(1000);
        reader.expect_answer(None);
        assert_eq!(active_after(&mut reader, r#"{"type":"result"}"#), 0);
        assert_eq!(active_after(&mut reader, r#"{"type":"system","subtype":"init"}"#), 1);
        reader.expect_answer(Some("a".to_owned()));
        assert_eq!(active_after(&mut reader, r#"{"type":"result","origin":{"kind":"task-notification"}}"#), 1);
        assert_eq!(active_after(&mut reader, r#"{"type":"result","user_message_uuids":["a"]}"#), 0);
    }
}
