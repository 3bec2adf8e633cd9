//! `codex exec` takes one prompt, which the end of its input completes, and asks nothing.

use super::{Notice, Outbox, Protocol};
use crate::events::{FrameKind, Reader};

#[derive(Debug)]
pub struct Exec;

impl Protocol for Exec {
    fn prompt(&mut self, text: &str, _: &Reader, outbox: &mut Outbox) {
        outbox.bytes.extend_from_slice(text.as_bytes());
        outbox.close();
    }

    fn read(&mut self, kind: FrameKind, _: &str, _: &mut Reader, _: &mut Outbox) -> Option<Notice> {
        (kind == FrameKind::TurnEnd).then_some(Notice::Answered)
    }
}
