//! What each subagent did, by its own rollout, and whether its own subagents answered.

use serde::Serialize;
use serde_json::{Value, json};

use super::Run;
use super::rollout::{History, Missing, Rollout, joined_text};
use super::skill_files::SkillFolders;
use super::skill_reads::diagnostics;
use super::spawns::{Request, Spawn, spawns};
use crate::compat::sevro::names::is_reference;
use crate::compat::sevro::observation::only;
use crate::compat::sevro::records::is_blank;

/// For the children of the main thread, and for the requests of each.
pub const MAX_CHILDREN: usize = 8;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct NestedSpawn<'a> {
    #[serde(flatten)]
    request: &'a Request,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_ref: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thread_id: Option<&'a str>,
    session_status: Value,
    reader_result_status: &'static str,
}

pub fn describe(thread_id: &str, run: &Run, folders: &SkillFolders) -> Value {
    let described = inspect(thread_id, run.thread_id, run, |history| {
        let spawns = spawns(history);
        let nested: Vec<_> = spawns.iter().take(MAX_CHILDREN).map(|spawn| nested(spawn, thread_id, run)).collect();
        json!({
            "threadId": thread_id,
            "status": "available",
            "resultStatus": result_status(history),
            "readDiagnostics": diagnostics(history, folders),
            "nestedSpawns": nested,
            "requestsTruncated": spawns.len() > MAX_CHILDREN,
        })
    });
    described.unwrap_or_else(|status| json!({ "threadId": thread_id, "status": status }))
}

fn nested<'a>(spawn: &'a Spawn, parent: &str, run: &Run) -> NestedSpawn<'a> {
    let acceptance = spawn.acceptance.as_ref();
    let thread_id = acceptance.map(|accepted| &*accepted.thread_id);
    let result = thread_id.map_or(Err(Missing::Unavailable), |id| inspect(id, parent, run, result_status));
    NestedSpawn {
        request: &spawn.request,
        status: if acceptance.is_some() { "accepted" } else { "unaccepted" },
        agent_ref: acceptance.map(|accepted| &*accepted.agent_ref),
        thread_id,
        session_status: result.map_or_else(|missing| json!(missing), |_| json!("available")),
        reader_result_status: result.unwrap_or("unavailable"),
    }
}

/// Looks at a thread's history if that is sound, and the thread is not its own ancestor.
fn inspect<T>(thread_id: &str, parent: &str, run: &Run, look: impl FnOnce(&History) -> T) -> Result<T, Missing> {
    if thread_id == parent || thread_id == run.thread_id {
        return Err(Missing::Partial);
    }
    let rollout = Rollout::find(run.home, thread_id)?;
    let history = rollout.history();
    if history.is_sound { Ok(look(&history)) } else { Err(Missing::Partial) }
}

fn result_status(history: &History) -> &'static str {
    if gave_one_answer(history) == Some(true) { "completed" } else { "unavailable" }
}

fn gave_one_answer(history: &History) -> Option<bool> {
    let messages = history.items("AgentMessage");
    let (answer, message) = only(messages.filter(|(_, message)| message.phase.is("final_answer")))?;
    let end = only(history.of_kind("task_complete"))?;
    let turn_id = answer.payload.turn_id.text().filter(|id| is_reference(id))?;
    let text = joined_text(message.content, "Text");
    Some(
        end.ordinal > answer.ordinal
            && end.payload.turn_id.is(&turn_id)
            && end.payload.last_agent_message.is(&text)
            && !is_blank(&text)
            && history.of_kind("turn_aborted").chain(history.of_kind("turn_failed")).next().is_none(),
    )
}
