//! A protocol, with the gate and the caller behind it. Together they answer all that the CLI asks.

use std::time::Duration;

use serde_json::value::RawValue;

use super::error::AgentError;
use super::gate::Gate;
use super::permission::{Decision, Request};
use super::prompt::{Prompt, TurnRequest};
use super::protocol::{Outgoing, Protocol, ProtocolEvent};
use super::questions::{Answer, AskedCall, Awaited, Questions, Reply, Subject};
use super::session::TurnResult;
use super::tools::{FunctionCall, FunctionOutput};
use crate::events::{EventKind, FrameKind, Reader};

const ENDING: &str = "The turn is ending.";

pub struct Dialogue {
    protocol: Box<dyn Protocol>,
    gate: Gate,
    pub questions: Questions,
    /// Otherwise, what goes beyond `access` is refused.
    asks_caller: bool,
    pub outgoing: Outgoing,
    /// The turn is being ended, so no further tool may start.
    halted: bool,
    in_handshake: bool,
    /// It is sent when the handshake is over.
    held_turn: Option<TurnRequest>,
}

impl Dialogue {
    /// Begins with the protocol's handshake.
    pub fn new(mut protocol: Box<dyn Protocol>, gate: Gate, questions: Questions, asks_caller: bool) -> Self {
        let mut outgoing = Outgoing::default();
        let in_handshake = protocol.handshake(&mut outgoing);
        Self { protocol, gate, questions, asks_caller, outgoing, halted: false, in_handshake, held_turn: None }
    }

    pub fn is_in_handshake(&self) -> bool {
        self.in_handshake
    }

    pub fn prompt(&mut self, turn: TurnRequest, reader: &mut Reader) {
        self.halted = false;
        reader.tally.start_counting();
        if self.in_handshake {
            self.held_turn = Some(turn);
        } else {
            self.protocol.prompt(turn, reader, &mut self.outgoing);
        }
    }

    pub fn steer(&mut self, message: &Prompt, reader: &mut Reader) -> Result<(), AgentError> {
        self.protocol.steer(message, reader, &mut self.outgoing)
    }

    /// Aborts the caller's functions, too.
    pub fn halt(&mut self) {
        self.halted = true;
        for awaited in self.questions.withdraw(|awaited| matches!(awaited, Awaited::Output(_))) {
            if let Awaited::Output(call) = awaited {
                self.protocol.give_output(&call, FunctionOutput::error(ENDING), &mut self.outgoing);
            }
        }
    }

    /// The interrupt goes first, or the CLI would give the model the errors of the aborted functions.
    pub fn interrupt(&mut self, reader: &Reader) {
        self.protocol.interrupt(reader, &mut self.outgoing);
        self.halt();
    }

    /// Says whether the turn's end, with what it has spent, is worth waiting for.
    pub fn wind_down(&mut self, reader: &Reader) -> bool {
        let is_running = !self.in_handshake && reader.progress().turn_running;
        let ends = is_running && self.protocol.wind_down(reader, &mut self.outgoing);
        self.halt();
        ends
    }

    pub async fn catch_up(&mut self, reader: &mut Reader) -> Option<ProtocolEvent> {
        if !self.protocol.is_behind() {
            return None;
        }
        let event = self.protocol.catch_up(reader, &mut self.outgoing).await?;
        self.act_on(event, reader)
    }

    /// Ends when there may be something to catch up on, although no frame has come.
    pub fn bell(&self) -> impl Future<Output = ()> + use<> {
        let bell = self.protocol.bell();
        async move {
            match bell {
                Some(bell) => bell.notified().await,
                None => std::future::pending().await,
            }
        }
    }

    pub fn exit_wait(&self) -> Option<Duration> {
        self.protocol.exit_wait()
    }

    pub async fn after_exit(&mut self, reader: &mut Reader) {
        self.protocol.after_exit(reader).await;
    }

    pub fn pass_on(&mut self, answer: Answer, reader: &mut Reader) {
        let Some(awaited) = self.questions.take(answer.number) else { return };
        if let Some(warning) = answer.warning {
            reader.warn(&warning);
        }
        match (awaited, answer.reply) {
            (Awaited::Decision(request), Reply::Decision(decision)) => self.decide(&request, decision, reader),
            (Awaited::Output(call), Reply::Output(output)) => {
                self.protocol.give_output(&call, output, &mut self.outgoing);
            }
            _ => {}
        }
    }

    pub fn report_background_turn(&mut self, result: TurnResult, reader: &mut Reader) {
        self.ask(Subject::BackgroundTurn(Box::new(result)), Awaited::Nothing, reader);
    }

    pub fn close(&mut self) {
        self.halt();
        self.protocol.close(&mut self.outgoing);
    }

    /// Gives what is left for the driver to do.
    pub fn read_frame(&mut self, reader: &mut Reader, kind: FrameKind, line: &str) -> Option<ProtocolEvent> {
        let event = match kind {
            FrameKind::Ordinary | FrameKind::Unknown => None,
            FrameKind::Control | FrameKind::TurnEnd => self.protocol.read(kind, line, reader, &mut self.outgoing),
            FrameKind::Skipped => self.protocol.miss(line, reader, &mut self.outgoing),
        }?;
        self.act_on(event, reader)
    }

    /// The turn is over. A background task may ask for tools again.
    pub fn rest(&mut self) {
        self.halted = false;
    }

    fn act_on(&mut self, event: ProtocolEvent, reader: &mut Reader) -> Option<ProtocolEvent> {
        match event {
            ProtocolEvent::Asked(request) => self.judge(request, reader),
            ProtocolEvent::Called(call) => self.call(call, reader),
            ProtocolEvent::Withdrawn(id) => drop(self.questions.withdraw(|awaited| match awaited {
                Awaited::Decision(request) => request.id == id,
                Awaited::Output(call) => call.key == id,
                Awaited::Nothing => false,
            })),
            ProtocolEvent::Ready => {
                self.in_handshake = false;
                if let Some(turn) = self.held_turn.take().filter(|_| !self.halted) {
                    self.prompt(turn, reader);
                }
                return Some(event);
            }
            // A CLI that cannot start says so in a result, and never ends the handshake.
            ProtocolEvent::Unprompted if self.held_turn.take().is_some() => return Some(ProtocolEvent::Answered),
            _ => return Some(event),
        }
        None
    }

    fn judge(&mut self, mut request: Request, reader: &mut Reader) {
        let nobody = || (self.halted || self.in_handshake || !self.asks_caller).then(|| self.gate.refusal());
        if let Some(decision) = self.gate.rule(&request.action, request.concern).or_else(nobody) {
            return self.decide(&request, decision, reader);
        }
        let call = asked_call(&request.tool_call_id, &request.tool_name, request.input.clone(), reader);
        let details = std::mem::take(&mut request.details).resolved(&self.gate.workspace);
        self.ask(Subject::Permission(call, details), Awaited::Decision(request), reader);
    }

    fn call(&mut self, mut call: FunctionCall, reader: &mut Reader) {
        if self.halted {
            return self.protocol.give_output(&call, FunctionOutput::error(ENDING), &mut self.outgoing);
        }
        let asked = asked_call(&call.tool_call_id, &call.name, call.input.take(), reader);
        self.ask(Subject::Function(asked), Awaited::Output(call), reader);
    }

    fn ask(&mut self, subject: Subject, awaited: Awaited, reader: &mut Reader) {
        match self.questions.ask(subject, awaited) {
            None => {}
            Some((Awaited::Decision(request), why)) => {
                reader.warn(&format!("a permission request was denied unasked, because {why}"));
                self.decide(&request, self.gate.refusal(), reader);
            }
            Some((Awaited::Output(call), why)) => {
                let message = format!("a call of a function was not made, because {why}");
                reader.warn(&message);
                self.protocol.give_output(&call, FunctionOutput::error(message), &mut self.outgoing);
            }
            Some((Awaited::Nothing, why)) => reader.warn(&format!("a background turn was not reported, because {why}")),
        }
    }

    fn decide(&mut self, request: &Request, decision: Decision, reader: &mut Reader) {
        let veto = match &decision {
            _ if self.halted => Some(Decision::Deny { message: ENDING.to_owned() }),
            Decision::Allow { updated_input: Some(input) } => {
                self.protocol.updated_action(request, input).and_then(|action| self.gate.veto(&action))
            }
            _ => None,
        };
        self.protocol.answer(request, veto.unwrap_or(decision), reader, &mut self.outgoing);
    }
}

fn asked_call(id: &str, name: &str, input: Option<Box<RawValue>>, reader: &Reader) -> AskedCall {
    let has_event = reader.tally.filter.wants(EventKind::ToolCall) && reader.tally.tool_calls.is_open(id);
    AskedCall { tool_call_id: id.to_owned(), tool_name: name.to_owned(), input, has_event }
}
