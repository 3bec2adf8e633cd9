//! The verdict on one turn of `codex exec --json`. Frames out of order are errors here, not warnings.

use crate::compat::sevro::{MAX_STREAM_BYTES, records};
use crate::json::{Json, NotJson, parse, shape};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum StreamError {
    #[error("Codex event stream exceeds 8 MiB")]
    TooLarge,
    #[error("Codex event stream contains invalid JSONL")]
    NotJson,
    #[error("Codex event stream contains an invalid event")]
    NotAnEvent,
    #[error("Codex event stream has an invalid thread start")]
    BadStart,
    #[error("Codex event stream has an invalid turn completion")]
    BadCompletion,
    #[error("Codex event stream has no thread start")]
    NoStart,
}

#[derive(Debug, PartialEq)]
pub struct Summary {
    pub thread_id: String,
    pub complete: bool,
    pub final_message: Option<String>,
    /// Input and output, for the whole thread so far, as JavaScript numbers.
    pub tokens: Option<(f64, f64)>,
}

shape! {
    struct Event<'a> { kind = "type": Json<'a>, thread_id: Json<'a>, item: Option<Item<'a>>, usage: Option<Usage<'a>> }
    struct Item<'a> { kind = "type": Json<'a>, text: Json<'a> }
    struct Usage<'a> { input_tokens: Json<'a>, output_tokens: Json<'a> }
}

#[derive(Default)]
struct Turn {
    thread_id: Option<String>,
    completed: bool,
    failed: bool,
    final_message: Option<String>,
    tokens: Option<(f64, f64)>,
}

pub fn summarize(stream: &[u8], exited_cleanly: bool) -> Result<Summary, StreamError> {
    if stream.len() > MAX_STREAM_BYTES {
        return Err(StreamError::TooLarge);
    }
    let mut turn = Turn::default();
    records::try_for_each(stream, |line| {
        let event = parse::<Option<Event>>(line).map_err(|NotJson| StreamError::NotJson)?;
        turn.advance(event.unwrap_or_default())
    })?;
    Ok(Summary {
        thread_id: turn.thread_id.ok_or(StreamError::NoStart)?,
        complete: exited_cleanly && turn.completed && !turn.failed,
        final_message: turn.final_message,
        tokens: turn.tokens,
    })
}

impl Turn {
    fn advance(&mut self, event: Event) -> Result<(), StreamError> {
        match &*event.kind.text().ok_or(StreamError::NotAnEvent)? {
            "thread.started" => {
                let id = event.thread_id.string().filter(|id| !id.is_empty() && self.thread_id.is_none());
                self.thread_id = Some(id.ok_or(StreamError::BadStart)?);
            }
            "item.completed" if !self.completed => {
                if let Some(message) = event.item.filter(|item| item.kind.is("agent_message")) {
                    self.final_message = message.text.string();
                }
            }
            "turn.completed" if self.thread_id.is_none() || self.completed || self.failed => {
                return Err(StreamError::BadCompletion);
            }
            "turn.completed" => {
                let count = |value: Json| value.count().and(value.number());
                self.completed = true;
                self.tokens = event.usage.and_then(|usage| count(usage.input_tokens).zip(count(usage.output_tokens)));
            }
            "turn.failed" => self.failed = true,
            _ => {}
        }
        Ok(())
    }
}
