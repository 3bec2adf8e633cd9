//! One of our turns on `codex app-server`. A steering message that just misses Codex's turn gets another, within ours.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use uuid::Uuid;

use super::rpc;
use crate::agent::prompt::{Prompt, TurnRequest};
use crate::agent::protocol::Outgoing;
use crate::events::{self, EventKind, Reader};
use crate::json::Json;

/// What every turn of the thread is started with.
#[derive(Debug, Default)]
pub struct Usual {
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The caller has named `effort`. It is given with each turn, because a resumed thread would keep its earlier one.
    pub names_effort: bool,
    pub output_schema: Option<Box<RawValue>>,
}

#[derive(Debug, Default)]
pub struct Turn {
    /// Codex's, while that is running.
    id: Option<String>,
    pub has_ended: bool,
    pub interrupted: bool,
    /// Codex has been told to end the turn's commands, and has agreed.
    pub cleaned: bool,
    model: Option<String>,
    effort: Option<String>,
    wants_reasoning: bool,
    /// The steering messages that the model has not been given.
    steers: Vec<Steer>,
}

#[derive(Debug)]
struct Steer {
    id: String,
    input: Value,
    state: SteerState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum SteerState {
    Unsent,
    Sent,
    Accepted,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Start<'a> {
    thread_id: Option<&'a str>,
    input: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_user_message_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    effort: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'a str>,
    output_schema: Option<&'a RawValue>,
}

impl Turn {
    pub fn begin(request: TurnRequest, usual: &Usual, reader: &Reader, outgoing: &mut Outgoing) -> Self {
        let wants_reasoning = request.events.wants(EventKind::ReasoningDelta);
        let turn = Self { model: request.model, effort: request.effort, wants_reasoning, ..Self::default() };
        turn.start(rpc::input(&request.prompt), None, usual, reader, outgoing);
        turn
    }

    pub fn started(&mut self, id: Option<String>, reader: &Reader, outgoing: &mut Outgoing) {
        self.id = id;
        self.send_interrupt(reader, outgoing);
        self.send_steers(reader, outgoing);
    }

    pub fn end(&mut self) {
        (self.id, self.has_ended) = (None, true);
    }

    pub fn send_interrupt(&self, reader: &Reader, outgoing: &mut Outgoing) {
        if let (true, Some(id)) = (self.interrupted, &self.id) {
            rpc::call("turn/interrupt", &json!({ "threadId": reader.session_id(), "turnId": id }), outgoing);
        }
    }

    pub fn steer(&mut self, message: &Prompt, reader: &mut Reader, outgoing: &mut Outgoing) {
        self.steers.push(Steer {
            id: Uuid::new_v4().to_string(),
            input: rpc::input(message),
            state: SteerState::Unsent,
        });
        reader.tally.waiting_steers = self.steers.len();
        self.send_steers(reader, outgoing);
    }

    /// Codex refuses a message when its turn has just ended.
    pub fn steer_answered(&mut self, id: &str, is_accepted: bool) {
        if let Some(steer) = self.steers.iter_mut().find(|steer| steer.id == id) {
            steer.state = if is_accepted { SteerState::Accepted } else { SteerState::Unsent };
        }
    }

    pub fn steer_delivered(&mut self, id: Json, reader: &mut Reader) {
        self.steers.retain(|steer| !id.is(&steer.id));
        reader.tally.waiting_steers = self.steers.len();
    }

    pub fn awaits_reply(&self) -> bool {
        self.steers.iter().any(|steer| steer.state == SteerState::Sent)
    }

    /// Begins another of Codex's turns, if a steering message has missed the last.
    pub fn go_on(&mut self, usual: &Usual, reader: &Reader, outgoing: &mut Outgoing) -> bool {
        let may = !self.interrupted && matches!(reader.tally.turn, events::Turn::Ended(None));
        let Some(steer) = self.steers.iter_mut().find(|steer| may && steer.state == SteerState::Unsent) else {
            return false;
        };
        steer.state = SteerState::Accepted;
        let (input, id) = (steer.input.take(), steer.id.clone());
        self.has_ended = false;
        self.start(input, Some(&id), usual, reader, outgoing);
        true
    }

    /// Codex keeps a turn's model and effort, and takes a null for no change. Only a whole mode can have no effort.
    pub fn restore(&self, usual: &Usual, reader: &Reader, outgoing: &mut Outgoing) {
        if self.model.is_some() || self.effort.is_some() {
            let mut settings = json!({ "threadId": reader.session_id(), "model": usual.model, "effort": usual.effort });
            if self.effort.is_some() && usual.effort.is_none() {
                let mode = json!({ "model": usual.model, "reasoning_effort": null, "developer_instructions": "" });
                settings["collaborationMode"] = json!({ "mode": "default", "settings": mode });
            }
            rpc::call("thread/settings/update", &settings, outgoing);
        }
    }

    fn start(&self, input: Value, message_id: Option<&str>, usual: &Usual, reader: &Reader, outgoing: &mut Outgoing) {
        let start = Start {
            thread_id: reader.session_id(),
            input,
            client_user_message_id: message_id,
            model: self.model.as_deref(),
            effort: self.effort.as_deref().or(usual.effort.as_deref().filter(|_| usual.names_effort)),
            summary: self.wants_reasoning.then_some("detailed"),
            output_schema: usual.output_schema.as_deref(),
        };
        rpc::call("turn/start", &start, outgoing);
    }

    fn send_steers(&mut self, reader: &Reader, outgoing: &mut Outgoing) {
        let Some(turn_id) = self.id.as_ref().filter(|_| !self.interrupted) else { return };
        for Steer { id, input, state } in self.steers.iter_mut().filter(|steer| steer.state == SteerState::Unsent) {
            *state = SteerState::Sent;
            let params = json!({ "threadId": reader.session_id(), "expectedTurnId": turn_id, "input": input, "clientUserMessageId": id });
            rpc::call_as(id, "turn/steer", &params, outgoing);
        }
    }
}
