//! What is said to a CLI, and what its control frames mean. No protocol touches a pipe.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::Notify;

use super::error::AgentError;
use super::permission::{Action, Decision, Request};
use super::prompt::{Prompt, TurnRequest};
use super::tools::{FunctionCall, FunctionOutput};
use crate::events::{FrameKind, Reader};

/// An id is echoed in our answer, so a frame with a longer one is ignored.
pub const MAX_ID_BYTES: usize = 512;

pub const TOO_LONG: &str = "Not permitted: the request is too long to be read.";

pub type Work<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// What a frame means for the conversation.
#[derive(Debug)]
pub enum ProtocolEvent {
    /// The CLI can take a prompt.
    Ready,
    /// The CLI will never be ready, for this reason.
    Refused(String),
    Asked(Request),
    Called(FunctionCall),
    /// The request with this id, or the call with this key, needs no answer any more.
    Withdrawn(String),
    /// The CLI has turned to our prompt.
    Begun,
    /// The turn of our prompt is over.
    Answered,
    /// A turn that the CLI began by itself is over.
    Unprompted,
}

pub trait Protocol: Send {
    /// Before the CLI starts, refuses what the files of a resumed conversation rule out.
    fn prepare<'a>(&'a mut self, _reader: &'a mut Reader) -> Work<'a, Result<(), AgentError>> {
        Box::pin(async { Ok(()) })
    }

    /// Says the first words. If it returns true, [`ProtocolEvent::Ready`] or [`ProtocolEvent::Refused`] follows.
    fn handshake(&mut self, outgoing: &mut Outgoing) -> bool;

    fn prompt(&mut self, turn: TurnRequest, reader: &mut Reader, outgoing: &mut Outgoing);

    /// Adds a message to the turn of our prompt, which is then answered only when this is too.
    fn steer(&mut self, _message: &Prompt, _reader: &mut Reader, _outgoing: &mut Outgoing) -> Result<(), AgentError> {
        Err(AgentError::Unsupported("this agent cannot `steer`".to_owned()))
    }

    fn give_output(&mut self, _call: &FunctionCall, _output: FunctionOutput, _outgoing: &mut Outgoing) {}

    /// Ends the turn of our prompt, and its running command. [`ProtocolEvent::Answered`] follows.
    fn interrupt(&mut self, _reader: &Reader, _outgoing: &mut Outgoing) {}

    /// What the call would do with the caller's input, unless that leaves it as it was or cannot be passed on.
    fn updated_action(&self, _request: &Request, _input: &RawValue) -> Option<Action> {
        None
    }

    fn answer(&mut self, _request: &Request, _decision: Decision, _reader: &mut Reader, _outgoing: &mut Outgoing) {}

    /// Before the CLI is stopped in mid-turn, has it say what it has spent. If this returns true, the turn's end follows.
    fn wind_down(&mut self, _reader: &Reader, _outgoing: &mut Outgoing) -> bool {
        false
    }

    /// Whether the frames so far have left something for [`Self::catch_up`].
    fn is_behind(&self) -> bool {
        false
    }

    /// It rings when there is something to catch up on that no frame has brought.
    fn bell(&self) -> Option<Arc<Notify>> {
        None
    }

    /// Does what has to wait until the driver has acted on the frames, and what needs the CLI's files.
    fn catch_up<'a>(
        &'a mut self,
        _reader: &'a mut Reader,
        _outgoing: &'a mut Outgoing,
    ) -> Work<'a, Option<ProtocolEvent>> {
        Box::pin(async { None })
    }

    /// Adds to the tally what the CLI has left only in its files.
    fn after_exit<'a>(&'a mut self, _reader: &'a mut Reader) -> Work<'a, ()> {
        Box::pin(async {})
    }

    /// For a CLI that is known to linger once its input is closed: it is stopped after this time, without a warning.
    fn exit_wait(&self) -> Option<Duration> {
        None
    }

    /// Says the last words before the input is closed.
    fn close(&mut self, outgoing: &mut Outgoing) {
        outgoing.close();
    }

    /// Reads a frame that `reader` has just found to be a terminal or a control frame.
    fn read(
        &mut self,
        kind: FrameKind,
        line: &str,
        reader: &mut Reader,
        outgoing: &mut Outgoing,
    ) -> Option<ProtocolEvent>;

    /// Takes the start of a line that was too long to read. If that was a request or a terminal frame, the CLI now
    /// waits for us, and we would wait for it.
    fn miss(&mut self, _head: &str, _reader: &mut Reader, _outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        None
    }
}

/// The start of a frame as an object of its own, with the fields before `key`.
pub fn fields_before(key: &str, head: &str) -> Option<String> {
    head.split_once(&format!(",\"{key}\":")).map(|(fields, _)| format!("{fields}}}"))
}

/// Bytes on their way to the CLI's input.
#[derive(Debug, Default)]
pub struct Outgoing {
    pub bytes: Vec<u8>,
    /// The input ends after `bytes`.
    pub closed: bool,
}

impl Outgoing {
    pub fn close(&mut self) {
        self.closed = true;
    }

    pub fn send(&mut self, message: &impl Serialize) {
        serde_json::to_writer(&mut self.bytes, message).expect("a message has string keys, and a Vec takes any write");
        self.bytes.push(b'\n');
    }

    /// For a message that holds the CLI's or the caller's JSON, which a `Value` might refuse or alter.
    pub fn send_json(&mut self, json: &str) {
        self.bytes.extend_from_slice(json.as_bytes());
        self.bytes.push(b'\n');
    }
}
