//! Claude Code's stream-json input and control protocol.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{MAX_ID_BYTES, Notice, Outbox, Protocol, TOO_LONG, fields_before};
use crate::agent::permission::{Concern, Decision, Request};
use crate::events::json::{Json, fields_of, shape};
use crate::events::{Failure, FrameKind, Reader};

const GREETING_ID: &str = "initialize";

shape! {
    struct Frame<'a> {
        kind = "type": Json<'a>,
        request_id: Json<'a>,
        request: Option<Question<'a>>,
        response: Option<Response<'a>>,
        command_uuid: Json<'a>,
        state: Json<'a>,
        origin: Json<'a>,
        user_message_uuids: Json<'a>,
    }
    struct Question<'a> {
        subtype: Json<'a>,
        tool_name: Json<'a>,
        tool_use_id: Json<'a>,
        input: Json<'a>,
        decision_reason_type: Json<'a>,
        decision_reason_rule_source: Json<'a>,
    }
    struct Response<'a> { request_id: Json<'a>, error: Json<'a> }
}

#[derive(Debug)]
pub struct Claude {
    expand_prompt: bool,
    /// The id of the prompt that has no result yet.
    unanswered: Option<String>,
    /// The CLI has taken that prompt from its queue.
    begun: bool,
    /// A line has been skipped since the last result. A result names its type too late for its start to tell.
    may_have_lost_result: bool,
}

impl Claude {
    pub fn new(expand_prompt: bool) -> Self {
        Self { expand_prompt, unanswered: None, begun: false, may_have_lost_result: false }
    }

    /// A prompt that arrives during a background task's turn may be folded into it, so `origin` alone cannot tell.
    fn is_answered_by(&self, result: &Frame) -> bool {
        let Some(ours) = &self.unanswered else { return false };
        let mut names_ours = false;
        result.user_message_uuids.for_each_element(|id| names_ours |= id.is(ours));
        names_ours || result.origin.is_nullish()
    }

    fn read_lifecycle(&mut self, frame: &Frame, reader: &mut Reader) -> Option<Notice> {
        self.unanswered.as_ref().filter(|ours| frame.command_uuid.is(ours))?;
        match &*frame.state.text()? {
            "started" => {
                self.begun = true;
                Some(Notice::Begun)
            }
            // A prompt that is interrupted before its turn begins gets no result.
            "cancelled" if !(self.begun && reader.progress().turn_running) => {
                self.unanswered = None;
                reader.discard_turn();
                reader.fail_turn(Failure::interrupted());
                Some(Notice::Answered)
            }
            "completed" => self.end_without_result(reader),
            _ => None,
        }
    }

    /// The CLI is done with a turn, so a result that has not come was the line that was skipped.
    fn end_without_result(&mut self, reader: &mut Reader) -> Option<Notice> {
        if !std::mem::take(&mut self.may_have_lost_result) || reader.progress().turn_ended {
            return None;
        }
        reader.lose_result();
        Some(self.unanswered.take_if(|_| self.begun).map_or(Notice::Unprompted, |_| Notice::Answered))
    }
}

impl Protocol for Claude {
    fn greet(&mut self, outbox: &mut Outbox) {
        call(GREETING_ID, json!({ "subtype": "initialize" }), outbox);
    }

    fn prompt(&mut self, text: &str, _: &Reader, outbox: &mut Outbox) {
        self.begun = false;
        outbox.send(&json!({
            "type": "user",
            "uuid": self.unanswered.insert(Uuid::new_v4().to_string()),
            // Otherwise `@/path` sends that file to the API, and `/clear` never reaches the model.
            "client_composed": !self.expand_prompt,
            "message": { "role": "user", "content": text },
        }));
    }

    fn interrupt(&mut self, _: &Reader, outbox: &mut Outbox) {
        call(&Uuid::new_v4().to_string(), json!({ "subtype": "interrupt", "cancel_queued": true }), outbox);
    }

    fn answer(&mut self, request: &Request, decision: Decision, _: &mut Reader, outbox: &mut Outbox) {
        let verdict = match decision {
            Decision::Allow { updated_input: None } => json!({ "behavior": "allow" }).to_string(),
            Decision::Allow { updated_input: Some(input) } => {
                format!(r#"{{"behavior":"allow","updatedInput":{input}}}"#)
            }
            Decision::Deny { message } => json!({ "behavior": "deny", "message": message }).to_string(),
        };
        respond(&request.id, &format!(r#""subtype":"success","response":{verdict}"#), outbox);
    }

    /// The end of its input alone would leave the CLI waiting for its background commands.
    fn take_leave(&mut self, outbox: &mut Outbox) {
        call("end", json!({ "subtype": "end_session" }), outbox);
        outbox.close();
    }

    fn read(&mut self, kind: FrameKind, line: &str, reader: &mut Reader, outbox: &mut Outbox) -> Option<Notice> {
        let frame: Frame = fields_of(line);
        if kind == FrameKind::TurnEnd {
            self.may_have_lost_result = false;
            let answered = self.is_answered_by(&frame);
            self.unanswered.take_if(|_| answered);
            return Some(if answered { Notice::Answered } else { Notice::Unprompted });
        }
        let request_id = frame.request_id.raw().filter(|id| id.len() <= MAX_ID_BYTES);
        match &*frame.kind.text()? {
            "control_request" => read_question(request_id?, &frame.request.unwrap_or_default(), outbox),
            "control_cancel_request" => Some(Notice::Withdrawn(request_id?.to_owned())),
            "control_response" => {
                let response = frame.response.filter(|response| response.request_id.is(GREETING_ID))?;
                Some(response.error.string().map_or(Notice::Ready, Notice::Refused))
            }
            "command_lifecycle" => self.read_lifecycle(&frame, reader),
            "system" if frame.state.is("idle") => self.end_without_result(reader),
            _ => None,
        }
    }

    fn miss(&mut self, head: &str, _: &mut Reader, outbox: &mut Outbox) -> Option<Notice> {
        if head.starts_with(r#"{"type":"control_response""#) {
            // This reply lists every command and skill, and only its coming matters.
            return head.contains(&format!(r#""request_id":"{GREETING_ID}""#)).then_some(Notice::Ready);
        }
        let start = fields_before("request", head).unwrap_or_default();
        let frame: Frame = fields_of(&start);
        match frame.request_id.raw().filter(|_| frame.kind.is("control_request")) {
            Some(id) => refuse(id, TOO_LONG, outbox),
            None => self.may_have_lost_result = true,
        }
        None
    }
}

fn read_question(id: &str, question: &Question, outbox: &mut Outbox) -> Option<Notice> {
    if !question.subtype.is("can_use_tool") {
        // Unanswered, it would hold up the turn for ever.
        refuse(id, "hostrun answers permission requests only", outbox);
        return None;
    }
    let concern = match question.decision_reason_type.text().as_deref() {
        Some("rule") if question.decision_reason_rule_source.is("flagSettings") => Concern::None,
        Some("workingDir") => Concern::OutsideWorkspace,
        _ => Concern::Other,
    };
    Some(Notice::Asked(Request {
        id: id.to_owned(),
        tool_call_id: question.tool_use_id.string().unwrap_or_default(),
        tool_name: question.tool_name.string().unwrap_or_default(),
        input: question.input.to_raw(),
        concern,
    }))
}

fn call(id: &str, request: Value, outbox: &mut Outbox) {
    outbox.send(&json!({ "type": "control_request", "request_id": id, "request": request }));
}

fn refuse(request_id: &str, reason: &str, outbox: &mut Outbox) {
    respond(request_id, &format!(r#""subtype":"error","error":{}"#, json!(reason)), outbox);
}

fn respond(request_id: &str, fields: &str, outbox: &mut Outbox) {
    outbox.send_json(&format!(r#"{{"type":"control_response","response":{{"request_id":{request_id},{fields}}}}}"#));
}
