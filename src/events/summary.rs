//! What a run came to.

use serde::Serialize;
use serde_json::value::RawValue;

use super::call::{CallDetails, CallEnd};

#[derive(Clone, Debug)]
pub struct Summary {
    pub agent: &'static str,
    pub outcome: Outcome,
    /// `None` only when the outcome is `Completed`.
    pub failure: Option<Failure>,
    pub session_id: Option<String>,
    pub final_message: Option<String>,
    pub structured_output: Option<Box<RawValue>>,
    pub usage: Option<Usage>,
    pub models: Vec<String>,
    pub tool_calls: Vec<ToolCall>,
    pub warnings: Vec<String>,
    pub stream: StreamCounts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Failed,
    /// The last turn has no terminal frame, or was cut short by one of our limits.
    Incomplete,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn interrupted() -> Self {
        Self::new(FailureKind::Interrupted, "the turn was interrupted")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Auth,
    RateLimit,
    Api,
    Budget,
    MaxTurns,
    MaxToolCalls,
    OutputSchema,
    Interrupted,
    Timeout,
    Idle,
    Memory,
    Processes,
    Aborted,
    Startup,
    NoResult,
    Exit,
    Hook,
    Denied,
    Other,
}

impl FailureKind {
    pub fn of_http_status(status: u64) -> Self {
        match status {
            401 | 403 => Self::Auth,
            402 | 429 => Self::RateLimit,
            _ => Self::Api,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Includes cache reads and writes.
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn tokens(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// Adds the cost too, which is known only if both are.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self { cost_usd: self.cost_usd.zip(other.cost_usd).map(|(one, other)| one + other), ..self.plus_tokens(other) }
    }

    /// Adds the tokens of `other`. The cost stays this one's.
    #[must_use]
    pub fn plus_tokens(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            cached_input_tokens: self.cached_input_tokens.saturating_add(other.cached_input_tokens),
            cache_write_tokens: self.cache_write_tokens.saturating_add(other.cache_write_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cost_usd: self.cost_usd,
        }
    }

    /// What was used since an `earlier` total. Unknown if the total went down.
    pub fn since(self, earlier: Self) -> Option<Self> {
        Some(Self {
            input_tokens: self.input_tokens.checked_sub(earlier.input_tokens)?,
            cached_input_tokens: self.cached_input_tokens.checked_sub(earlier.cached_input_tokens)?,
            cache_write_tokens: self.cache_write_tokens.checked_sub(earlier.cache_write_tokens)?,
            output_tokens: self.output_tokens.checked_sub(earlier.output_tokens)?,
            cost_usd: self.cost_usd.zip(earlier.cost_usd).map(|(now, before)| now - before),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub parent_id: Option<String>,
    pub details: CallDetails,
    pub end: CallEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Completed,
    Failed,
    Denied,
    Unfinished,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamCounts {
    /// Frames, known or not.
    pub events: u64,
    pub unknown_events: u64,
    pub noise_lines: u64,
    pub oversized_lines: u64,
    /// The stream ended inside a frame.
    pub truncated: bool,
}
