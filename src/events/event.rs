//! The one event schema for all agents.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::call::CallKind;
use super::summary::{ToolStatus, Usage};

/// The only list of the kinds of event. It is handed to a macro, so that `binding` declares its types from it too.
///
/// The text after `as` is a field's type in TypeScript, where Rust's does not tell.
macro_rules! event_schema {
    ($declare:ident) => {
        $declare! {
            Started { session_id: String, model: Option<String>, cli_version: Option<String> }
            Text { text: String, block_id: String, parent_id: Option<String> }
            Reasoning { text: String, block_id: String, parent_id: Option<String> }
            ToolCall {
                id: String,
                name: String,
                input: Option<Box<RawValue>> as "unknown",
                parent_id: Option<String>,
                kind: CallKind as "ToolCall['kind']",
                command: Option<String>,
                paths: Vec<String>
            }
            ToolResult {
                id: String,
                status: ToolStatus as "'completed' | 'failed' | 'denied'",
                output: String,
                exit_code: Option<i32>,
                duration_ms: Option<u64> as "number"
            }
            Retry { message: String }
            Warning { message: String }
            Unknown { raw: String }
            TextDelta { text: String, block_id: String, parent_id: Option<String> }
            ReasoningDelta { text: String, block_id: String, parent_id: Option<String> }
            Plan { steps: Vec<PlanStep> as "{ text: string; status: 'pending' | 'active' | 'done' }[]" }
            Usage { usage: Usage as "AgentUsage" }
            Frame { raw: String }
            Prompt { text: String }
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PlanStep {
    pub text: String,
    pub status: StepStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    Active,
    Done,
}

trait HeapBytes {
    fn heap_bytes(&self) -> usize {
        0
    }
}

impl HeapBytes for ToolStatus {}
impl HeapBytes for CallKind {}
impl HeapBytes for Usage {}
impl HeapBytes for i32 {}
impl HeapBytes for u64 {}

impl HeapBytes for PlanStep {
    fn heap_bytes(&self) -> usize {
        self.text.len()
    }
}

impl<T: HeapBytes> HeapBytes for Vec<T> {
    fn heap_bytes(&self) -> usize {
        self.iter().map(|element| size_of::<T>() + element.heap_bytes()).sum()
    }
}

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

    /// What comes unless types are named. The kinds that are declared after `Unknown` come only by name.
    pub const DEFAULT: Self = Self((2 << EventKind::Unknown as u16) - 1);

    #[must_use]
    pub fn with(self, kind: EventKind) -> Self {
        Self(self.0 | (1 << kind as u16))
    }

    pub fn wants_any(self, kinds: &[EventKind]) -> bool {
        kinds.iter().any(|&kind| self.wants(kind))
    }

    pub fn wants(self, kind: EventKind) -> bool {
        self.0 & (1 << kind as u16) != 0
    }
}

impl FromIterator<EventKind> for EventFilter {
    fn from_iter<I: IntoIterator<Item = EventKind>>(kinds: I) -> Self {
        kinds.into_iter().fold(Self::NONE, Self::with)
    }
}
