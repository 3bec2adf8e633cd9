//! The client's side of `codex app-server`.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::approvals::{Approvals, Item};
use super::promise::Promise;
use crate::agent::options::AgentOptions;
use crate::agent::permission::{Decision, Request};
use crate::agent::protocol::{MAX_ID_BYTES, Outgoing, Protocol, ProtocolEvent, TOO_LONG, fields_before};
use crate::events::{Failure, FailureKind, FrameKind, Reader};
use crate::json::{Json, fields_of, shape};

shape! {
    struct Message<'a> { id: Json<'a>, method: Json<'a>, params: Json<'a>, result: Json<'a>, error: Option<Refusal<'a>> }
    struct Refusal<'a> { message: Json<'a> }
    struct Params<'a> { request_id = "requestId": Json<'a>, item: Option<Item<'a>>, turn: Option<Started<'a>> }
    struct Started<'a> { id: Json<'a> }
}

#[derive(Debug)]
pub struct AppServer {
    /// The method that opens the thread, and its parameters.
    opening: (&'static str, Value),
    /// Given with each turn, because a resumed thread would keep its earlier one.
    effort: Option<String>,
    output_schema: Option<Box<RawValue>>,
    turn: Option<Turn>,
    approvals: Approvals,
    promise: Promise,
}

#[derive(Debug, Default)]
struct Turn {
    id: Option<String>,
    interrupted: bool,
    /// The turn is over, and Codex has been told to end its commands and has agreed.
    cleaned: bool,
}

impl AppServer {
    /// `thread` holds the parameters of `thread/start`.
    pub fn new(mut thread: Value, options: &AgentOptions) -> Self {
        let AgentOptions { resume, effort, output_schema, .. } = options;
        if let Some(id) = resume {
            thread["threadId"] = id.as_str().into();
            // Otherwise the reply holds the whole conversation, in one line.
            thread["excludeTurns"] = true.into();
        }
        let method = if resume.is_some() { "thread/resume" } else { "thread/start" };
        Self {
            opening: (method, thread),
            effort: effort.clone(),
            output_schema: output_schema.clone(),
            turn: None,
            approvals: Approvals::default(),
            promise: Promise::of(options),
        }
    }

    fn read_reply(&mut self, message: Message, reader: &mut Reader, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        let refusal = message.error.map(|error| error.message.string().unwrap_or_default());
        match (&*message.id.text()?, refusal) {
            ("initialize" | "thread/start" | "thread/resume", Some(reason)) => Some(ProtocolEvent::Refused(reason)),
            ("initialize", None) => {
                outgoing.send(&json!({ "method": "initialized" }));
                call(self.opening.0, &self.opening.1, outgoing);
                None
            }
            ("thread/start" | "thread/resume", None) => Some(self.promise.judge_thread(message.result)),
            ("turn/start", Some(reason)) => {
                self.turn.take()?;
                reader.fail_turn(Failure::new(FailureKind::Other, reason));
                Some(ProtocolEvent::Answered)
            }
            ("turn/start", None) => Some(ProtocolEvent::Begun),
            ("thread/backgroundTerminals/clean", _) => {
                // A reply that comes after its turn was given up must not end the next.
                self.turn.as_mut().filter(|turn| turn.interrupted)?.cleaned = true;
                self.answered_once_clean()
            }
            _ => None,
        }
    }

    fn read_request(&mut self, id: &str, method: &str, params: Json, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        let request = self.approvals.read(id, method, params);
        if request.is_none() {
            refuse(id, "hostrun answers permission requests only", outgoing);
        }
        request.map(ProtocolEvent::Asked)
    }

    fn read_notification(
        &mut self,
        method: &str,
        params: Params,
        reader: &Reader,
        outgoing: &mut Outgoing,
    ) -> Option<ProtocolEvent> {
        match method {
            "serverRequest/resolved" => return Some(ProtocolEvent::Withdrawn(params.request_id.raw()?.to_owned())),
            "turn/started" => {
                let turn = self.turn.as_mut()?;
                turn.id = params.turn?.id.string();
                turn.send_interrupt(reader, outgoing);
            }
            "item/started" => self.approvals.item_started(&params.item?),
            "item/completed" => {
                self.approvals.item_completed(&params.item?);
                return self.answered_once_clean();
            }
            _ => {}
        }
        None
    }

    fn answered_once_clean(&mut self) -> Option<ProtocolEvent> {
        self.turn.take_if(|turn| turn.cleaned && !self.approvals.any_command_running()).map(|_| ProtocolEvent::Answered)
    }
}

impl Turn {
    fn send_interrupt(&self, reader: &Reader, outgoing: &mut Outgoing) {
        if let (true, Some(id)) = (self.interrupted, &self.id) {
            call("turn/interrupt", &json!({ "threadId": reader.session_id(), "turnId": id }), outgoing);
        }
    }
}

impl Protocol for AppServer {
    fn handshake(&mut self, outgoing: &mut Outgoing) -> bool {
        let client = json!({ "name": "hostrun", "version": env!("CARGO_PKG_VERSION") });
        // Ending an interrupted turn's commands is part of the experimental API.
        call("initialize", &json!({ "clientInfo": client, "capabilities": { "experimentalApi": true } }), outgoing);
        true
    }

    fn prompt(&mut self, text: &str, reader: &Reader, outgoing: &mut Outgoing) {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Start<'a> {
            thread_id: Option<&'a str>,
            input: Value,
            effort: Option<&'a str>,
            output_schema: Option<&'a RawValue>,
        }
        self.turn = Some(Turn::default());
        let input = json!([{ "type": "text", "text": text }]);
        let start = Start {
            thread_id: reader.session_id(),
            input,
            effort: self.effort.as_deref(),
            output_schema: self.output_schema.as_deref(),
        };
        call("turn/start", &start, outgoing);
    }

    fn interrupt(&mut self, reader: &Reader, outgoing: &mut Outgoing) {
        if let Some(turn) = &mut self.turn {
            turn.interrupted = true;
            turn.send_interrupt(reader, outgoing);
        }
    }

    fn wind_down(&mut self, reader: &Reader, outgoing: &mut Outgoing) -> bool {
        self.interrupt(reader, outgoing);
        self.turn.is_some()
    }

    fn answer(&mut self, request: &Request, decision: Decision, reader: &mut Reader, outgoing: &mut Outgoing) {
        if matches!(decision, Decision::Allow { updated_input: Some(_) }) {
            reader.warn("codex cannot take updatedInput, so the call was denied");
        }
        let result = self.approvals.decide(request, matches!(decision, Decision::Allow { updated_input: None }));
        outgoing.send_json(&format!(r#"{{"id":{},"result":{result}}}"#, request.id));
    }

    fn read(
        &mut self,
        kind: FrameKind,
        line: &str,
        reader: &mut Reader,
        outgoing: &mut Outgoing,
    ) -> Option<ProtocolEvent> {
        if kind == FrameKind::TurnEnd {
            let Some(turn) = &self.turn else { return Some(ProtocolEvent::Unprompted) };
            if turn.interrupted {
                // The interrupt itself leaves a command running.
                call("thread/backgroundTerminals/clean", &json!({ "threadId": reader.session_id() }), outgoing);
                return None;
            }
            self.turn = None;
            return Some(ProtocolEvent::Answered);
        }
        let message: Message = fields_of(line);
        // The server's request ids overlap a client's, so the method decides what a message is.
        let Some(method) = message.method.text() else { return self.read_reply(message, reader, outgoing) };
        match message.id.raw() {
            Some(id) if id.len() > MAX_ID_BYTES => None,
            Some(id) => self.read_request(id, &method, message.params, outgoing),
            None => self.read_notification(&method, message.params.read::<Option<Params>>()?, reader, outgoing),
        }
    }

    fn miss(&mut self, head: &str, reader: &mut Reader, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        let start = fields_before("params", head)?;
        let message: Message = fields_of(&start);
        if let Some(id) = message.id.raw() {
            refuse(id, TOO_LONG, outgoing);
        } else if message.method.is("turn/completed") && head.contains(reader.session_id()?) {
            reader.lose_result();
            return self.read(FrameKind::TurnEnd, head, reader, outgoing);
        }
        None
    }
}

/// Codex takes an error for a refusal. Unanswered, a request would hold up the turn for ever.
fn refuse(id: &str, reason: &str, outgoing: &mut Outgoing) {
    let error = json!({ "code": -32601, "message": reason });
    outgoing.send_json(&format!(r#"{{"id":{id},"error":{error}}}"#));
}

/// We have one call of each method outstanding at most, so the method serves as its id.
fn call(method: &str, params: &impl Serialize, outgoing: &mut Outgoing) {
    #[derive(Serialize)]
    struct Call<'a, P> {
        id: &'a str,
        method: &'a str,
        params: P,
    }
    outgoing.send(&Call { id: method, method, params });
}
