//! What is said to each CLI, and what its control frames mean. Nothing in this folder does I/O.

mod app_server;
mod approvals;
mod claude;
mod exec;

pub use app_server::AppServer;
pub use claude::Claude;
pub use exec::Exec;

use serde::Serialize;

use super::permission::{Decision, Request};
use crate::events::{FrameKind, Reader};

/// An id is echoed in our answer, so a frame with a longer one is ignored.
const MAX_ID_BYTES: usize = 512;

const TOO_LONG: &str = "Not permitted: the request is too long to be read.";

/// What a frame means for the conversation.
#[derive(Debug)]
pub enum Notice {
    /// The CLI can take a prompt.
    Ready,
    /// The CLI will never be ready, for this reason.
    Refused(String),
    Asked(Request),
    /// The request with this id needs no answer any more.
    Withdrawn(String),
    /// The CLI has turned to our prompt.
    Begun,
    /// The turn of our prompt is over.
    Answered,
    /// A turn that the CLI began by itself is over.
    Unprompted,
}

pub trait Protocol: Send {
    /// Opens a session. [`Notice::Ready`] or [`Notice::Refused`] follows.
    fn greet(&mut self, _outbox: &mut Outbox) {}

    fn prompt(&mut self, text: &str, reader: &Reader, outbox: &mut Outbox);

    /// Ends the turn of our prompt, and its running command. [`Notice::Answered`] follows.
    fn interrupt(&mut self, _reader: &Reader, _outbox: &mut Outbox) {}

    fn answer(&mut self, _request: &Request, _decision: Decision, _reader: &mut Reader, _outbox: &mut Outbox) {}

    /// Says the last words before the input is closed.
    fn take_leave(&mut self, outbox: &mut Outbox) {
        outbox.close();
    }

    /// Reads a frame that `reader` has just found to be a terminal or a control frame.
    fn read(&mut self, kind: FrameKind, line: &str, reader: &mut Reader, outbox: &mut Outbox) -> Option<Notice>;

    /// Takes the start of a line that was too long to read. If that was a request or a terminal frame, the CLI now
    /// waits for us, and we would wait for it.
    fn miss(&mut self, _head: &str, _reader: &mut Reader, _outbox: &mut Outbox) -> Option<Notice> {
        None
    }
}

/// The start of a frame as an object of its own, with the fields before `key`.
fn fields_before(key: &str, head: &str) -> Option<String> {
    head.split_once(&format!(",\"{key}\":")).map(|(fields, _)| format!("{fields}}}"))
}

/// Bytes on their way to the CLI's input.
#[derive(Debug, Default)]
pub struct Outbox {
    pub bytes: Vec<u8>,
    /// The input ends after `bytes`.
    pub closed: bool,
}

impl Outbox {
    pub fn close(&mut self) {
        self.closed = true;
    }

    fn send(&mut self, message: &impl Serialize) {
        serde_json::to_writer(&mut self.bytes, message).expect("a message has string keys, and a Vec takes any write");
        self.bytes.push(b'\n');
    }

    /// For a message that holds the CLI's or the caller's JSON, which a `Value` might refuse or alter.
    fn send_json(&mut self, json: &str) {
        self.bytes.extend_from_slice(json.as_bytes());
        self.bytes.push(b'\n');
    }
}
