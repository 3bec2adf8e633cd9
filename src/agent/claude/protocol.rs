//! A conversation with Claude Code, one prompt at a time.

use std::path::Path;

use serde_json::json;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::actions::action;
use super::control::{self, Frame, HookInput, Response};
use super::functions;
use super::handshake::{CALL_ENDED, CHECKPOINT, Handshake};
use super::messages::Messages;
use super::meter::Meter;
use super::screening::{self, Screening};
use super::turn_settings::{Choice, EFFORTS, TurnSettings};
use crate::agent::error::AgentError;
use crate::agent::options::AgentOptions;
use crate::agent::permission::{Action, ActionKind, Concern, Decision, Request};
use crate::agent::prompt::{Prompt, TurnRequest};
use crate::agent::protocol::{Outgoing, Protocol, ProtocolEvent, TOO_LONG, Work, fields_before};
use crate::agent::tools::{Function, FunctionCall, FunctionOutput};
use crate::events::{EventKind, Failure, FailureKind, FrameKind, Reader};
use crate::json::fields_of;

pub struct StreamJson {
    handshake: Handshake,
    screening: Screening,
    functions: Vec<Function>,
    has_budget: bool,
    messages: Messages,
    settings: TurnSettings,
    meter: Meter,
    /// The turn's budget cannot be kept until the CLI has said what it had spent before.
    awaits_baseline: bool,
    /// Why the turn ends before its prompt is sent.
    refusal: Option<Failure>,
}

impl StreamJson {
    pub fn new(options: &AgentOptions, workspace: &Path) -> Result<Self, AgentError> {
        Ok(Self {
            handshake: Handshake::new(options)?,
            screening: Screening::new(options, workspace),
            functions: options.functions.clone(),
            has_budget: options.budget.is_set(),
            messages: Messages::new(options.expand_prompt),
            settings: TurnSettings::default(),
            meter: Meter::default(),
            awaits_baseline: false,
            refusal: None,
        })
    }

    fn send_when_ready(&mut self, outgoing: &mut Outgoing) {
        if self.settings.is_settled() && !self.awaits_baseline && self.refusal.is_none() {
            self.messages.send_held(outgoing);
        }
    }

    fn refuse_turn(&mut self, failure: Failure) {
        if self.messages.is_holding() {
            self.refusal.get_or_insert(failure);
        }
    }

    fn read_request(&mut self, frame: &Frame, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        let (id, question) = (frame.id()?, frame.request.as_ref());
        if let Some(mut request) = frame.permission_request() {
            if self.handshake.is_the_callers(question?.mcp_server.as_ref()) || self.screening.was_allowed(&request) {
                request.action.kind = ActionKind::Granted;
            }
            return Some(ProtocolEvent::Asked(request));
        }
        match question {
            Some(it) if it.callback_id.is(CHECKPOINT) => self.meter.hold(id, outgoing),
            Some(it) if it.callback_id.is(CALL_ENDED) => outgoing.send_json(&control::success_reply(id, "{}")),
            Some(it) if it.callback_id.is(screening::CALLBACK) => {
                let call = it.input.read::<Option<HookInput>>().unwrap_or_default();
                let mut request = frame.request_for(call.tool_name, call.tool_input, Concern::None)?;
                if self.handshake.is_the_callers(call.mcp_server.as_ref()) {
                    request.action.kind = ActionKind::Granted;
                }
                return self.screening.begin(request, call.agent_type.is_string(), outgoing);
            }
            Some(it) if it.subtype.is("mcp_message") && it.server_name.is(functions::SERVER) => {
                return functions::read(id, it.message, &self.functions, outgoing);
            }
            // Unanswered, it would hold up the turn for ever.
            _ => outgoing.send_json(&control::error_reply(id, "hostrun answers permission requests only")),
        }
        None
    }

    fn read_reply(
        &mut self,
        reply: &Response,
        line: &str,
        reader: &mut Reader,
        outgoing: &mut Outgoing,
    ) -> Option<ProtocolEvent> {
        self.meter.read(reply, &mut reader.tally, outgoing);
        if Meter::is_baseline(reply) && std::mem::take(&mut self.awaits_baseline) && reply.error.is_string() {
            self.refuse_turn(Failure::new(
                FailureKind::Budget,
                "this claude cannot tell what it spends, so no budget can be kept",
            ));
        }
        if let Err(message) = self.settings.read(reply, outgoing) {
            if !self.messages.is_holding() {
                reader.warn(&message);
            }
            self.refuse_turn(Failure::new(FailureKind::Other, message));
        }
        self.send_when_ready(outgoing);
        self.screening.read(reply, outgoing).or_else(|| self.handshake.read(reply, line, reader, outgoing))
    }

    /// Passes the event on, after putting back what the turn had changed.
    fn tidy(&mut self, event: Option<ProtocolEvent>, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        if matches!(event, Some(ProtocolEvent::Answered)) {
            self.settings.restore(outgoing);
        }
        event
    }
}

impl Protocol for StreamJson {
    fn handshake(&mut self, outgoing: &mut Outgoing) -> bool {
        self.handshake.begin(outgoing);
        true
    }

    fn prompt(&mut self, turn: TurnRequest, _: &mut Reader, outgoing: &mut Outgoing) {
        self.messages.begin(&turn.prompt);
        if turn.effort.as_deref().is_some_and(|effort| !EFFORTS.contains(&effort)) {
            return self.refuse_turn(Failure::new(
                FailureKind::Other,
                format!("claude's effort must be one of {}", EFFORTS.join(", ")),
            ));
        }
        if turn.events.wants(EventKind::ReasoningDelta) {
            let request = json!({ "subtype": "set_max_thinking_tokens", "thinking_display": "summarized" });
            outgoing.send_json(&control::request("thinking", request));
        }
        self.awaits_baseline = self.has_budget;
        if self.has_budget || turn.events.wants(EventKind::Usage) {
            self.meter.start(outgoing);
        } else {
            self.meter.stop();
        }
        self.settings.change(Choice { model: turn.model, effort: turn.effort }, outgoing);
        self.send_when_ready(outgoing);
    }

    fn steer(&mut self, message: &Prompt, reader: &mut Reader, outgoing: &mut Outgoing) -> Result<(), AgentError> {
        self.messages.steer(message, reader);
        self.send_when_ready(outgoing);
        Ok(())
    }

    fn give_output(&mut self, call: &FunctionCall, output: FunctionOutput, outgoing: &mut Outgoing) {
        functions::give_output(call, &output, outgoing);
    }

    fn interrupt(&mut self, _: &Reader, outgoing: &mut Outgoing) {
        self.refuse_turn(Failure::interrupted());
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
        let reply = self.screening.reply(request, &decision);
        outgoing.send_json(
            &reply.unwrap_or_else(|| control::permission_reply(&request.id, &request.tool_call_id, decision)),
        );
    }

    fn is_behind(&self) -> bool {
        self.meter.can_release() || (self.refusal.is_some() && self.settings.is_settled())
    }

    fn catch_up<'a>(
        &'a mut self,
        reader: &'a mut Reader,
        outgoing: &'a mut Outgoing,
    ) -> Work<'a, Option<ProtocolEvent>> {
        Box::pin(async {
            self.meter.release(outgoing);
            let failure = self.refusal.take_if(|_| self.settings.is_settled())?;
            self.messages.drop_held();
            reader.fail_turn(failure);
            self.tidy(Some(ProtocolEvent::Answered), outgoing)
        })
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
        let event = match &*frame.kind.text()? {
            _ if kind == FrameKind::TurnEnd => self.messages.read_result(&frame, reader),
            "control_request" => {
                self.meter.poll(outgoing);
                self.read_request(&frame, outgoing)
            }
            "control_cancel_request" => {
                self.screening.withdraw(frame.id()?);
                Some(ProtocolEvent::Withdrawn(frame.id()?.to_owned()))
            }
            "control_response" => self.read_reply(&frame.response?, line, reader, outgoing),
            "command_lifecycle" => self.messages.read_lifecycle(&frame, reader),
            "system" if frame.state.is("idle") => self.messages.end_without_result(reader),
            // A model request has ended.
            "stream_event" | "assistant" | "system" => {
                self.meter.poll(outgoing);
                None
            }
            _ => None,
        };
        self.tidy(event, outgoing)
    }

    fn miss(&mut self, head: &str, _: &mut Reader, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        if head.starts_with(r#"{"type":"control_response""#) {
            return self.screening.miss(head).or_else(|| self.handshake.miss(head, outgoing));
        }
        let start = fields_before("request", head).unwrap_or_default();
        let frame: Frame = fields_of(&start);
        match frame.request_id.raw().filter(|_| frame.kind.is("control_request")) {
            Some(id) => outgoing.send_json(&control::error_reply(id, TOO_LONG)),
            None => self.messages.may_have_lost_result = true,
        }
        None
    }
}
