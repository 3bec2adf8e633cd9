//! The one event schema for all agents.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::summary::ToolStatus;

/// The only list of the kinds of event. It is handed to a macro, so that `binding` declares its types from it too.
///
/// The text after `as` is a field's type in TypeScript, where Rust's does not tell.
macro_rules! event_schema {
    ($declare:ident) => {
        $declare! {
            Started { session_id: String, model: Option<String>, cli_version: Option<String> }
            Text { text: String, parent_id: Option<String> }
            Reasoning { text: String, parent_id: Option<String> }
            ToolCall { id: String, name: String, input: Option<Box<RawValue>> as "unknown", parent_id: Option<String> }
            ToolResult { id: String, status: ToolStatus as "'completed' | 'failed' | 'denied'", output: String }
            Retry { message: String }
            Warning { message: String }
            Unknown { raw: String }
        }
    };
}
pub(crate) use event_schema;

macro_rules! declare_events {
    ($($kind:ident { $($field:ident: $type:ty $(as $typescript:literal)?),+ })+) => {
        #[derive(Debug, Serialize)]
        #[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
        pub enum Event {
            $($kind { $($field: $type),+ }),+
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum EventKind {
            $($kind),+
        }

        impl EventKind {
            pub const ALL: &[Self] = &[$(Self::$kind),+];
        }

        impl Event {
            /// Roughly the memory that the event holds, for bounding a queue.
            pub fn size(&self) -> usize {
                match self {
                    $(Self::$kind { $($field),+ } => size_of::<Self>() $(+ $field.heap_bytes())+),+
                }
            }
        }
    };
}
event_schema!(declare_events);

trait HeapBytes {
    fn heap_bytes(&self) -> usize {
        0
    }
}

impl HeapBytes for ToolStatus {}

impl HeapBytes for String {
    fn heap_bytes(&self) -> usize {
        self.len()
    }
}

impl HeapBytes for Box<RawValue> {
    fn heap_bytes(&self) -> usize {
        self.get().len()
    }
}

impl<T: HeapBytes> HeapBytes for Option<T> {
    fn heap_bytes(&self) -> usize {
        self.as_ref().map_or(0, T::heap_bytes)
    }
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
