//! A conversation with Claude Code, one prompt at a time.

use serde_json::json;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::actions::action;
use super::control::{self, Frame, Unanswered};
use super::settings_check::SettingsCheck;
use crate::agent::permission::{Action, Decision, Request};
use crate::agent::protocol::{Outgoing, Protocol, ProtocolEvent, TOO_LONG, fields_before};
use crate::events::{Failure, FrameKind, Reader};
use crate::json::fields_of;

const HANDSHAKE_ID: &str = "initialize";

#[derive(Debug)]
#[allow(clippy::struct_excessive_bools, reason = "they are separate observations")]
pub struct StreamJson {
    expand_prompt: bool,
    check: SettingsCheck,
    unanswered: Unanswered,
    /// A prompt has been sent, or a result has been taken for its answer.
    prompted: bool,
    /// The CLI has taken our prompt from its queue.
    begun: bool,
    /// A line has been skipped since the last result. A result names its type too late for its start to tell.
    may_have_lost_result: bool,
}

impl StreamJson {
    pub fn new(expand_prompt: bool, check: SettingsCheck) -> Self {
        Self {
            expand_prompt,
            check,
            unanswered: Unanswered::default(),
            prompted: false,
            begun: false,
            may_have_lost_result: false,
        }
    }

    fn read_lifecycle(&mut self, frame: &Frame, reader: &mut Reader) -> Option<ProtocolEvent> {
        self.unanswered.0.front()?.as_ref().filter(|ours| frame.command_uuid.is(ours))?;
        match &*frame.state.text()? {
            "started" => {
                self.begun = true;
                Some(ProtocolEvent::Begun)
            }
            // A prompt that is interrupted before its turn begins gets no result.
            "cancelled" if !(self.begun && reader.progress().turn_running) => {
                self.unanswered.0.clear();
                reader.discard_turn();
                reader.fail_turn(Failure::interrupted());
                Some(ProtocolEvent::Answered)
            }
            "completed" => self.end_without_result(reader),
            _ => None,
        }
    }

    /// The CLI is done with a turn, so a result that has not come was the line that was skipped.
    fn end_without_result(&mut self, reader: &mut Reader) -> Option<ProtocolEvent> {
        if !std::mem::take(&mut self.may_have_lost_result) || reader.progress().turn_ended {
            return None;
        }
        reader.lose_result();
        let answered = self.begun && self.unanswered.0.pop_front().is_some();
        Some(if answered { ProtocolEvent::Answered } else { ProtocolEvent::Unprompted })
    }
}

impl Protocol for StreamJson {
    fn handshake(&mut self, outgoing: &mut Outgoing) -> bool {
        outgoing.send_json(&control::request(HANDSHAKE_ID, json!({ "subtype": "initialize" })));
        true
    }

    fn prompt(&mut self, text: &str, _: &Reader, outgoing: &mut Outgoing) {
        let uuid = Uuid::new_v4().to_string();
        outgoing.send_json(&control::user_message(text, Some(&uuid), !self.expand_prompt));
        (self.prompted, self.begun, self.unanswered) = (true, false, Unanswered([Some(uuid)].into()));
    }

    fn interrupt(&mut self, _: &Reader, outgoing: &mut Outgoing) {
        let interrupt = json!({ "subtype": "interrupt", "cancel_queued": true });
        outgoing.send_json(&control::request(&Uuid::new_v4().to_string(), interrupt));
    }

    /// SIGTERM would end the CLI without a result, and only a result has the usage.
    fn wind_down(&mut self, _: &Reader, outgoing: &mut Outgoing) -> bool {
        outgoing.send_json(&control::request(
            super::frames::STOP_ID,
            json!({ "subtype": "interrupt", "cancel_queued": true }),
        ));
        true
    }

    /// The CLI takes an empty object to mean the original input.
    fn updated_action(&self, request: &Request, input: &RawValue) -> Option<Action> {
        (input.get() != "{}").then(|| action(&request.tool_name, input.get()))
    }

    fn answer(&mut self, request: &Request, decision: Decision, _: &mut Reader, outgoing: &mut Outgoing) {
        outgoing.send_json(&control::permission_reply(&request.id, &request.tool_call_id, decision));
    }

    /// The end of its input alone would leave the CLI waiting for its background commands.
    fn close(&mut self, outgoing: &mut Outgoing) {
        outgoing.send_json(&control::request("end", json!({ "subtype": "end_session" })));
        outgoing.close();
    }

    fn read(
        &mut self,
        kind: FrameKind,
        line: &str,
        reader: &mut Reader,
        outgoing: &mut Outgoing,
    ) -> Option<ProtocolEvent> {
        let frame: Frame = fields_of(line);
        if kind == FrameKind::TurnEnd {
            self.may_have_lost_result = false;
            // On resume, the CLI may first close a turn about a background task that was cut off.
            let is_empty = frame.num_turns.count() == Some(0) && frame.is_error.bool() == Some(false);
            if !self.prompted && (is_empty || frame.origin.is_some()) {
                reader.discard_turn();
                return None;
            }
            self.prompted = true;
            let answered = self.unanswered.strike(&frame);
            return Some(if answered { ProtocolEvent::Answered } else { ProtocolEvent::Unprompted });
        }
        match &*frame.kind.text()? {
            "control_request" => {
                let request = frame.permission_request();
                if request.is_none() {
                    // Unanswered, it would hold up the turn for ever.
                    outgoing.send_json(&control::error_reply(frame.id()?, "hostrun answers permission requests only"));
                }
                request.map(ProtocolEvent::Asked)
            }
            "control_cancel_request" => Some(ProtocolEvent::Withdrawn(frame.id()?.to_owned())),
            "control_response" => {
                let response = frame.response?;
                let refusal = response.error.string().map(ProtocolEvent::Refused);
                match &*response.request_id.text()? {
                    HANDSHAKE_ID => refusal.or_else(|| self.check.begin(Some(line), outgoing)),
                    _ => self.check.read(&response, line, reader),
                }
            }
            "command_lifecycle" => self.read_lifecycle(&frame, reader),
            "system" if frame.state.is("idle") => self.end_without_result(reader),
            _ => None,
        }
    }

    fn miss(&mut self, head: &str, _: &mut Reader, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        if head.starts_with(r#"{"type":"control_response""#) {
            // This reply lists every command and skill, and only its coming matters.
            let is_handshake = head.contains(&format!(r#""request_id":"{HANDSHAKE_ID}""#));
            return if is_handshake { self.check.begin(None, outgoing) } else { self.check.miss(head) };
        }
        let start = fields_before("request", head).unwrap_or_default();
        let frame: Frame = fields_of(&start);
        match frame.request_id.raw().filter(|_| frame.kind.is("control_request")) {
            Some(id) => outgoing.send_json(&control::error_reply(id, TOO_LONG)),
            None => self.may_have_lost_result = true,
        }
        None
    }
}
