//! The frames of Claude Code's input and control protocol, and the rule for which prompt a result answers.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::actions::{action, details};
use crate::agent::permission::{Concern, Decision, Request};
use crate::agent::prompt::{Image, Part, Prompt};
use crate::agent::protocol::MAX_ID_BYTES;
use crate::json::{Json, shape};

shape! {
    pub struct Frame<'a> {
        kind = "type": Json<'a>,
        request_id: Json<'a>,
        request: Option<Question<'a>>,
        response: Option<Response<'a>>,
        command_uuid: Json<'a>,
        state: Json<'a>,
        origin: Option<Origin<'a>>,
        user_message_uuids: Json<'a>,
        num_turns: Json<'a>,
        is_error: Json<'a>,
    }
    pub struct Question<'a> {
        subtype: Json<'a>,
        tool_name: Json<'a>,
        tool_use_id: Json<'a>,
        input: Json<'a>,
        decision_reason_type: Json<'a>,
        decision_reason_rule_source: Json<'a>,
        mcp_server: Option<Server<'a>>,
        callback_id: Json<'a>,
        server_name: Json<'a>,
        message: Json<'a>,
    }
    pub struct HookInput<'a> { tool_name: Json<'a>, tool_input: Json<'a>, agent_type: Json<'a>, mcp_server: Option<Server<'a>> }
    pub struct Response<'a> { request_id: Json<'a>, error: Json<'a>, response: Json<'a> }
    pub struct Server<'a> { name: Json<'a>, source: Json<'a> }
    pub struct Origin<'a> { kind: Json<'a> }
}

impl Frame<'_> {
    /// As JSON, if it is short enough to be echoed.
    pub fn id(&self) -> Option<&str> {
        self.request_id.raw().filter(|id| id.len() <= MAX_ID_BYTES)
    }

    pub fn permission_request(&self) -> Option<Request> {
        let question =
            self.request.as_ref().filter(|it| self.kind.is("control_request") && it.subtype.is("can_use_tool"))?;
        let concern = match question.decision_reason_type.text().as_deref() {
            Some("rule") if question.decision_reason_rule_source.is("flagSettings") => Concern::None,
            Some("workingDir") => Concern::OutsideWorkspace,
            _ => Concern::Other,
        };
        self.request_for(question.tool_name, question.input, concern)
    }

    pub fn request_for(&self, tool_name: Json, input: Json, concern: Concern) -> Option<Request> {
        let tool_name = tool_name.string().unwrap_or_default();
        Some(Request {
            id: self.id()?.to_owned(),
            tool_call_id: self.request.as_ref()?.tool_use_id.string().unwrap_or_default(),
            action: action(&tool_name, input.raw().unwrap_or_default()),
            details: details(&tool_name, input),
            tool_name,
            input: input.to_raw(),
            concern,
        })
    }
}

/// The prompts that have no result yet, oldest first, each with the `uuid` that it was sent with, if any.
///
/// One that is sent while another is active needs a `uuid`: the CLI may answer several with one result.
#[derive(Debug, Default)]
pub struct Unanswered(pub VecDeque<Option<String>>);

impl Unanswered {
    /// Strikes out those that a result answers, and says whether there were any.
    ///
    /// A prompt that arrives during a background task's turn may be folded into it, so `origin` alone cannot tell.
    pub fn strike(&mut self, result: &Frame) -> bool {
        let before = self.0.len();
        result
            .user_message_uuids
            .for_each_element(|id| self.0.retain(|sent| !sent.as_ref().is_some_and(|sent| id.is(sent))));
        let was_asked_for = result.origin.as_ref().is_none_or(|origin| origin.kind.is("human"));
        if was_asked_for && (self.0.len() == before || self.0.front() == Some(&None)) {
            self.0.pop_front();
        }
        self.0.len() < before
    }
}

/// Unless it is sent `as_text`, `@/path` sends that file to the API, and `/clear` never reaches the model.
pub fn user_message(prompt: &Prompt, uuid: Option<&str>, as_text: bool) -> String {
    let image = |image: &Image| json!({ "type": "image", "source": { "type": "base64", "media_type": image.media_type, "data": image.base64() } });
    let mut frame = json!({ "type": "user", "message": { "role": "user" } });
    frame["message"]["content"] = match prompt.0.as_slice() {
        [Part::Text(text)] => text.as_str().into(),
        _ => prompt.map(|text| json!({ "type": "text", "text": text }), image).into(),
    };
    if let Some(uuid) = uuid {
        frame["uuid"] = uuid.into();
    }
    if as_text {
        frame["client_composed"] = true.into();
    }
    frame.to_string()
}

pub fn request(id: &str, request: Value) -> String {
    json!({ "type": "control_request", "request_id": id, "request": request }).to_string()
}

/// `request_id` is JSON, here and below.
pub fn permission_reply(request_id: &str, tool_use_id: &str, decision: Decision) -> String {
    let verdict = match decision {
        Decision::Allow { updated_input: None } => json!({ "behavior": "allow" }).to_string(),
        Decision::Allow { updated_input: Some(input) } => format!(r#"{{"behavior":"allow","updatedInput":{input}}}"#),
        Decision::Deny { message } => json!({ "behavior": "deny", "message": message }).to_string(),
    };
    reply(request_id, &format!(r#""subtype":"success","response":{verdict},"toolUseID":{}"#, json!(tool_use_id)))
}

/// `response` is JSON too.
pub fn success_reply(request_id: &str, response: &str) -> String {
    reply(request_id, &format!(r#""subtype":"success","response":{response}"#))
}

pub fn error_reply(request_id: &str, reason: &str) -> String {
    reply(request_id, &format!(r#""subtype":"error","error":{}"#, json!(reason)))
}

fn reply(request_id: &str, fields: &str) -> String {
    format!(r#"{{"type":"control_response","response":{{"request_id":{request_id},{fields}}}}}"#)
}
