//! Events as JavaScript sees them. They cross as JSON without keys, which would be much of the time to parse it.

use napi_derive::napi;
use serde::de::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use serde::ser::SerializeSeq;
use serde_json::value::RawValue;

use crate::events::{Event, EventFilter, EventKind, ToolStatus};

/// Something that an agent said or did. `parentId` names the call that started a subagent.
#[napi(discriminant_case = "snake_case", use_nullable = true, object_from_js = false, object_to_js = false)]
#[allow(dead_code, reason = "it only declares the type")]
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

/// Adds the number of the event's kind to a list, and then its fields. `lib/agent/delivery.ts` reads them.
pub fn write_event<List: SerializeSeq>(list: &mut List, event: &Event) -> Result<(), List::Error> {
    macro_rules! row {
        ($kind:ident, $($field:ident),+) => {{
            list.serialize_element(&(EventKind::$kind as u8))?;
            $(list.serialize_element($field)?;)+
        }};
    }
    match event {
        Event::Started { session_id, model, cli_version } => row!(Started, session_id, model, cli_version),
        Event::Text { text, parent_id } => row!(Text, text, parent_id),
        Event::Reasoning { text, parent_id } => row!(Reasoning, text, parent_id),
        Event::ToolCall { id, name, input, parent_id } => row!(ToolCall, id, name, input, parent_id),
        Event::ToolResult { id, status, output } => row!(ToolResult, id, status, output),
        Event::Retry { message } => row!(Retry, message),
        Event::Warning { message } => row!(Warning, message),
        Event::Unknown { raw } => row!(Unknown, raw),
    }
    Ok(())
}

/// Every event if no types are given. `result` is no kind of event here: it always comes.
pub fn filter(types: Option<Vec<String>>) -> EventFilter {
    let kind = |name: &String| EventKind::deserialize(StrDeserializer::<Error>::new(name)).ok();
    types.map_or(EventFilter::ALL, |types| types.iter().filter_map(kind).collect())
}
