//! The one event schema for both agents.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::summary::ToolStatus;

#[derive(Debug)]
pub enum Event {
    Started { session_id: String, model: Option<String>, cli_version: Option<String> },
    Text { text: String, parent_id: Option<String> },
    Reasoning { text: String, parent_id: Option<String> },
    ToolCall { id: String, name: String, input: Option<Box<RawValue>>, parent_id: Option<String> },
    ToolResult { id: String, status: ToolStatus, output: String },
    Retry { message: String },
    Warning { message: String },
    Unknown { raw: String },
}

impl Event {
    /// Roughly the memory that the event holds, for bounding a queue.
    pub fn size(&self) -> usize {
        let optional = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        size_of::<Self>()
            + match self {
                Self::Started { session_id, model, cli_version } => {
                    session_id.len() + optional(model) + optional(cli_version)
                }
                Self::Text { text, parent_id } | Self::Reasoning { text, parent_id } => {
                    text.len() + optional(parent_id)
                }
                Self::ToolCall { id, name, input, parent_id } => {
                    id.len() + name.len() + input.as_ref().map_or(0, |raw| raw.get().len()) + optional(parent_id)
                }
                Self::ToolResult { id, output, .. } => id.len() + output.len(),
                Self::Retry { message: text } | Self::Warning { message: text } | Self::Unknown { raw: text } => {
                    text.len()
                }
            }
    }
}

/// `lib/agent/delivery.ts` knows these by their places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Started,
    Text,
    Reasoning,
    ToolCall,
    ToolResult,
    Retry,
    Warning,
    Unknown,
}

/// The kinds of event that somebody wants. The others are never decoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EventFilter(u16);

impl EventFilter {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u16::MAX);

    pub fn wants(self, kind: EventKind) -> bool {
        self.0 & (1 << kind as u16) != 0
    }
}

impl FromIterator<EventKind> for EventFilter {
    fn from_iter<I: IntoIterator<Item = EventKind>>(kinds: I) -> Self {
        Self(kinds.into_iter().fold(0, |bits, kind| bits | (1 << kind as u16)))
    }
}
