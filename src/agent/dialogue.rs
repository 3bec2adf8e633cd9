//! A protocol behind the permission gate: only requests that go beyond `access` come out of it.

use super::gate::Gate;
use super::permission::{Decision, Request};
use super::protocol::{Outgoing, Protocol, ProtocolEvent};
use crate::events::{FrameKind, Reader};

pub struct Dialogue {
    protocol: Box<dyn Protocol>,
    gate: Gate,
    pub outgoing: Outgoing,
    /// The turn is being ended, so no further tool may start.
    halted: bool,
    in_handshake: bool,
    /// It is sent when the handshake is over.
    held_prompt: Option<String>,
}

impl Dialogue {
    /// Begins with the protocol's handshake.
    pub fn new(mut protocol: Box<dyn Protocol>, gate: Gate) -> Self {
        let mut outgoing = Outgoing::default();
        let in_handshake = protocol.handshake(&mut outgoing);
        Self { protocol, gate, outgoing, halted: false, in_handshake, held_prompt: None }
    }

    pub fn is_in_handshake(&self) -> bool {
        self.in_handshake
    }

    pub fn prompt(&mut self, text: String, reader: &Reader) {
        self.halted = false;
        if self.in_handshake {
            self.held_prompt = Some(text);
        } else {
            self.protocol.prompt(&text, reader, &mut self.outgoing);
        }
    }

    pub fn halt(&mut self) {
        self.halted = true;
    }

    pub fn interrupt(&mut self, reader: &Reader) {
        self.halt();
        self.protocol.interrupt(reader, &mut self.outgoing);
    }

    /// Says whether the turn's end, with what it has spent, is worth waiting for.
    pub fn wind_down(&mut self, reader: &Reader) -> bool {
        self.halt();
        !self.in_handshake && reader.progress().turn_running && self.protocol.wind_down(reader, &mut self.outgoing)
    }

    pub async fn after_exit(&mut self, reader: &mut Reader) {
        self.protocol.after_exit(reader).await;
    }

    pub fn answer(&mut self, request: &Request, decision: Decision, reader: &mut Reader) {
        let veto = match &decision {
            _ if self.halted => Some(Decision::Deny { message: "The turn is ending.".to_owned() }),
            Decision::Allow { updated_input: Some(input) } => {
                self.protocol.updated_action(request, input).and_then(|action| self.gate.veto(&action))
            }
            _ => None,
        };
        self.protocol.answer(request, veto.unwrap_or(decision), reader, &mut self.outgoing);
    }

    pub fn refuse(&mut self, request: &Request, reader: &mut Reader) {
        self.answer(request, self.gate.refusal(), reader);
    }

    pub fn close(&mut self) {
        self.halt();
        self.protocol.close(&mut self.outgoing);
    }

    pub fn read_frame(&mut self, reader: &mut Reader, kind: FrameKind, line: &str) -> Option<ProtocolEvent> {
        let event = match kind {
            FrameKind::Ordinary | FrameKind::Unknown => None,
            FrameKind::Control | FrameKind::TurnEnd => self.protocol.read(kind, line, reader, &mut self.outgoing),
            FrameKind::Skipped => self.protocol.miss(line, reader, &mut self.outgoing),
        }?;
        match &event {
            ProtocolEvent::Asked(request) if self.halted => self.refuse(request, reader),
            ProtocolEvent::Asked(request) => match self.gate.rule(&request.action, request.concern) {
                Some(decision) => self.answer(request, decision, reader),
                None => return Some(event),
            },
            ProtocolEvent::Ready => {
                self.in_handshake = false;
                if let Some(text) = self.held_prompt.take().filter(|_| !self.halted) {
                    self.prompt(text, reader);
                }
                return Some(event);
            }
            // A CLI that cannot start says so in a result, and never ends the handshake.
            ProtocolEvent::Unprompted if self.held_prompt.take().is_some() => return Some(ProtocolEvent::Answered),
            _ => return Some(event),
        }
        None
    }

    /// The turn is over. A background task may ask for tools again.
    pub fn rest(&mut self) {
        self.halted = false;
    }
}
