//! How Claude's tool calls ended.

use std::collections::HashSet;

use crate::events::{CallEnd, CallKind, Tally, ToolStatus};
use crate::json::{Json, shape};

shape! {
    /// What the CLI tells of a command that it does not call failed.
    pub struct CommandOutcome<'a> {
        interrupted: Json<'a>,
        task_id = "backgroundTaskId": Json<'a>,
        meaning = "returnCodeInterpretation": Json<'a>,
    }
    pub struct HookCallback<'a> { input: Option<HookInput<'a>>, callback_id: Json<'a> }
    pub struct HookInput<'a> { tool_use_id: Json<'a>, duration_ms: Json<'a> }
    struct ResultMeta<'a> { id: Json<'a>, non_execution_kind: Json<'a>, call_ended: Json<'a> }
}

/// The hook comes just before the call's result.
pub fn read_duration(request: &HookCallback, tally: &mut Tally) {
    if let Some(input) = request.input.as_ref().filter(|_| request.callback_id.is_string()) {
        tally.tool_calls.set_duration(&input.tool_use_id.text().unwrap_or_default(), input.duration_ms.count());
    }
}

/// No field has a command's exit code.
pub fn end(
    id: &str,
    status: ToolStatus,
    content: Json,
    outcome: Option<&CommandOutcome>,
    tally: &mut Tally,
) -> CallEnd {
    // The call has only started the work.
    if outcome.is_some_and(|outcome| outcome.task_id.is_string()) {
        tally.tool_calls.set_duration(id, None);
        return status.into();
    }
    let exit_code = match status {
        _ if tally.tool_calls.kind_of_open(id) != Some(CallKind::Execute) => None,
        ToolStatus::Failed => content.raw().and_then(code_in_error),
        // Exit code 1 is no error from `grep`, `diff`, `test` and the like. The CLI then says what it means.
        ToolStatus::Completed => {
            outcome.filter(|it| it.interrupted.bool() == Some(false)).map(|it| i32::from(it.meaning.is_string()))
        }
        _ => None,
    };
    CallEnd { exit_code, ..status.into() }
}

fn code_in_error(quoted: &str) -> Option<i32> {
    quoted.strip_prefix("\"Exit code ")?.split(['\\', '"']).next()?.parse().ok()
}

/// The calls that were never run. One that an interrupt stopped half way is also labelled as rejected.
pub fn refused(meta: Json) -> HashSet<String> {
    let mut ids = HashSet::new();
    meta.for_each_element(|entry| {
        let entry = entry.read::<Option<ResultMeta>>().unwrap_or_default();
        if entry.non_execution_kind.is_string() && !entry.call_ended.is("stopped_during_run") {
            ids.extend(entry.id.string());
        }
    });
    ids
}
