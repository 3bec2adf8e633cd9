//! A thread's requests for subagents, and which of them Codex is proven to have started.

use serde::Serialize;

use super::rollout::{History, Record};
use crate::compat::sevro::names::{is_agent, is_reference, is_task_name};
use crate::compat::sevro::observation::only;
use crate::json::{Json, fields_of, parse, shape};

pub const SPAWN_TOOL: &str = "spawn_agent";
const EFFORTS: [&str; 6] = ["low", "medium", "high", "xhigh", "max", "ultra"];

shape! {
    struct Arguments<'a> { task_name: Json<'a>, model: Json<'a>, reasoning_effort: Json<'a>, fork_turns: Json<'a> }
    struct Output<'a> { task_name: Json<'a> }
}

/// Serialized, it is an entry of `acceptedSpawns`.
#[derive(Serialize)]
pub struct Spawn {
    #[serde(flatten)]
    pub request: Request,
    #[serde(flatten)]
    pub acceptance: Option<Acceptance>,
}

/// What the model asked for. The task's text is left out, and so is each field that is not well formed.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    requested_ordinal: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fork_turns: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Acceptance {
    call_id: String,
    pub agent_ref: String,
    pub thread_id: String,
    started_ordinal: u64,
    accepted_ordinal: u64,
}

pub fn spawns(history: &History) -> Vec<Spawn> {
    let requests: Vec<_> = history.records.iter().filter(|record| record.payload.collaborates(&[SPAWN_TOOL])).collect();
    let starts: Vec<_> = history
        .items("SubAgentActivity")
        .map(|(record, item)| (record.ordinal, item))
        .filter(|(_, item)| item.activity.is("started"))
        .collect();

    // The request, the start and the answer must each occur once, in that order, and agree.
    let accept = |request: &Record| {
        let call_id = request.payload.call_id.string().filter(|id| is_reference(id))?;
        only(requests.iter().filter(|other| other.payload.call_id.is(&call_id)))?;
        let (started_ordinal, start) = only(starts.iter().filter(|(_, start)| start.id.is(&call_id)))?;
        let answer = only(history.outputs_of(&call_id))?;
        let agent_ref = start.agent_path.string().filter(|path| is_agent(path))?;
        let thread_id = start.agent_thread_id.string().filter(|id| is_reference(id))?;
        let agrees = fields_of::<Output>(&answer.payload.output.text()?).task_name.is(&agent_ref);
        (agrees && request.ordinal < *started_ordinal && *started_ordinal < answer.ordinal).then_some(Acceptance {
            call_id,
            agent_ref,
            thread_id,
            started_ordinal: *started_ordinal,
            accepted_ordinal: answer.ordinal,
        })
    };

    let read = |record: &&Record| {
        let text = record.payload.arguments.text().unwrap_or_default();
        let arguments = parse::<Option<Arguments>>(&text).ok().flatten();
        let acceptance = arguments.as_ref().and_then(|_| accept(record));
        Spawn { request: Request::new(record.ordinal, &arguments.unwrap_or_default()), acceptance }
    };
    requests.iter().map(read).collect()
}

impl Request {
    fn new(requested_ordinal: u64, arguments: &Arguments) -> Self {
        let is_count = |text: &str| !text.starts_with(['0', '+']) && text.parse::<u64>().is_ok();
        Self {
            requested_ordinal,
            task_name: arguments.task_name.string().filter(|name| is_task_name(name)),
            model: arguments.model.string().filter(|model| is_reference(model)),
            reasoning_effort: arguments.reasoning_effort.string().filter(|effort| EFFORTS.contains(&&**effort)),
            fork_turns: arguments
                .fork_turns
                .string()
                .filter(|turns| matches!(&**turns, "none" | "all") || is_count(turns)),
        }
    }
}
