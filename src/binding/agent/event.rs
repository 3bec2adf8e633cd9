//! Events as JavaScript sees them. A batch crosses as one JSON text, as a summary does.

use napi_derive::napi;
use serde::Serialize;
use serde::de::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use serde_json::value::RawValue;

use crate::events::{Event, EventFilter, EventKind, ToolStatus};

/// Something that an agent said or did. `parentId` names the call that started a subagent.
#[napi(discriminant_case = "snake_case", use_nullable = true, object_from_js = false, object_to_js = false)]
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum ProgressEvent {
    Started {
        session_id: String,
        model: Option<String>,
        cli_version: Option<String>,
    },
    Text {
        text: String,
        parent_id: Option<String>,
    },
    Reasoning {
        text: String,
        parent_id: Option<String>,
    },
    ToolCall {
        id: String,
        name: String,
        #[napi(ts_type = "unknown")]
        input: Option<Box<RawValue>>,
        parent_id: Option<String>,
    },
    ToolResult {
        id: String,
        #[napi(ts_type = "'completed' | 'failed' | 'denied'")]
        status: ToolStatus,
        output: String,
    },
    Retry {
        message: String,
    },
    Warning {
        message: String,
    },
    Unknown {
        raw: String,
    },
}

impl From<Event> for ProgressEvent {
    fn from(event: Event) -> Self {
        match event {
            Event::Started { session_id, model, cli_version } => Self::Started { session_id, model, cli_version },
            Event::Text { text, parent_id } => Self::Text { text, parent_id },
            Event::Reasoning { text, parent_id } => Self::Reasoning { text, parent_id },
            Event::ToolCall { id, name, input, parent_id } => Self::ToolCall { id, name, input, parent_id },
            Event::ToolResult { id, status, output } => Self::ToolResult { id, status, output },
            Event::Retry { message } => Self::Retry { message },
            Event::Warning { message } => Self::Warning { message },
            Event::Unknown { raw } => Self::Unknown { raw },
        }
    }
}

/// Every event if no types are given. `result` is no kind of event here: it always comes.
pub fn filter(types: Option<Vec<String>>) -> EventFilter {
    let kind = |name: &String| EventKind::deserialize(StrDeserializer::<Error>::new(name)).ok();
    types.map_or(EventFilter::ALL, |types| types.iter().filter_map(kind).collect())
}
