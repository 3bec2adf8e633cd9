//! A protocol behind the permission gate: only requests that go beyond `access` come out of it.

use super::permission::{Decision, Gate, Request};
use super::protocol::{Notice, Outbox, Protocol};
use crate::events::{FrameKind, Reader};

pub struct Dialogue {
    protocol: Box<dyn Protocol>,
    gate: Gate,
    pub outbox: Outbox,
    /// The turn is being ended, so no further tool may start.
    halted: bool,
}

impl Dialogue {
    pub fn new(protocol: Box<dyn Protocol>, gate: Gate) -> Self {
        Self { protocol, gate, outbox: Outbox::default(), halted: false }
    }

    pub fn greet(&mut self) {
        self.protocol.greet(&mut self.outbox);
    }

    pub fn prompt(&mut self, text: &str, reader: &Reader) {
        self.halted = false;
        self.protocol.prompt(text, reader, &mut self.outbox);
    }

    pub fn halt(&mut self) {
        self.halted = true;
    }

    pub fn interrupt(&mut self, reader: &Reader) {
        self.halt();
        self.protocol.interrupt(reader, &mut self.outbox);
    }

    pub fn answer(&mut self, request: &Request, decision: Decision, reader: &mut Reader) {
        let decision = if self.halted {
            Decision::Deny { message: "The turn is ending.".to_owned() }
        } else {
            self.gate.review(request, decision)
        };
        self.protocol.answer(request, decision, reader, &mut self.outbox);
    }

    pub fn refuse(&mut self, request: &Request, reader: &mut Reader) {
        self.answer(request, self.gate.refusal(), reader);
    }

    pub fn take_leave(&mut self) {
        self.halt();
        self.protocol.take_leave(&mut self.outbox);
    }

    pub fn hear(&mut self, reader: &mut Reader, kind: FrameKind, line: &str) -> Option<Notice> {
        let notice = match kind {
            FrameKind::Ordinary | FrameKind::Unknown => None,
            FrameKind::Control | FrameKind::TurnEnd => self.protocol.read(kind, line, reader, &mut self.outbox),
            FrameKind::Skipped => self.protocol.miss(line, reader, &mut self.outbox),
        }?;
        match &notice {
            Notice::Asked(request) if self.halted => self.refuse(request, reader),
            Notice::Asked(request) => match self.gate.rule(request) {
                Some(decision) => self.answer(request, decision, reader),
                None => return Some(notice),
            },
            _ => return Some(notice),
        }
        None
    }

    /// The turn is over. A background task may ask for tools again.
    pub fn rest(&mut self) {
        self.halted = false;
    }
}
