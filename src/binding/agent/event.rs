//! Events as JavaScript sees them. They cross as JSON, so napi only declares their type.

use napi_derive::napi;
use serde::de::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use serde_json::value::RawValue;

use crate::events::{CallKind, EventFilter, EventKind, PlanStep, ToolStatus, Usage, event_schema};

macro_rules! declare_type {
    ($($kind:ident { $($field:ident: $type:ty $(as $typescript:tt)?),+ })+) => {
        /// Something that an agent said or did. `parentId` names the call that started a subagent.
        #[napi(discriminant_case = "snake_case", use_nullable = true, object_from_js = false, object_to_js = false)]
        #[allow(dead_code, reason = "it only declares the type")]
        pub enum AgentProgressEvent {
            $($kind { $($(#[napi(ts_type = $typescript)])? $field: $type),+ }),+
        }
    };
}
event_schema!(declare_type);

/// Each `type` of a `AgentProgressEvent`.
#[napi]
pub fn event_types() -> Vec<String> {
    EventKind::ALL.iter().filter_map(|kind| Some(serde_json::to_value(kind).ok()?.as_str()?.to_owned())).collect()
}

/// Without types, all but the live ones. `result` is no kind of event here: it always comes.
pub fn filter(types: Option<Vec<String>>) -> EventFilter {
    let kind = |name: &String| EventKind::deserialize(StrDeserializer::<Error>::new(name)).ok();
    types.map_or(EventFilter::DEFAULT, |types| types.iter().filter_map(kind).collect())
}
