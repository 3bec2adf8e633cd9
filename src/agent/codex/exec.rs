//! `codex exec` takes one prompt, which the end of its input completes, and asks nothing.

use crate::agent::protocol::{Outgoing, Protocol, ProtocolEvent};
use crate::events::{FrameKind, Reader};

#[derive(Debug)]
pub struct Exec;

impl Protocol for Exec {
    fn handshake(&mut self, _: &mut Outgoing) -> bool {
        false
    }

    fn prompt(&mut self, text: &str, _: &Reader, outgoing: &mut Outgoing) {
        outgoing.bytes.extend_from_slice(text.as_bytes());
        outgoing.close();
    }

    fn read(&mut self, kind: FrameKind, _: &str, _: &mut Reader, _: &mut Outgoing) -> Option<ProtocolEvent> {
        (kind == FrameKind::TurnEnd).then_some(ProtocolEvent::Answered)
    }
}
