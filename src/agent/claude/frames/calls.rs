//! How Claude's tool calls ended.

use std::collections::HashSet;

use crate::events::{CallEnd, CallKind, Tally, ToolStatus};
use crate::json::{Json, shape};

shape! {
    /// What the CLI tells of a call that it does not call failed.
    pub struct CallOutcome<'a> {
        interrupted: Json<'a>,
        task_id = "backgroundTaskId": Json<'a>,
        meaning = "returnCodeInterpretation": Json<'a>,
        /// The rest are a subagent's.
        agent_id = "agentId": Json<'a>,
        status: Json<'a>,
    }
    pub struct HookCallback<'a> { input: Option<HookInput<'a>>, callback_id: Json<'a> }
    pub struct HookInput<'a> { tool_use_id: Json<'a>, duration_ms: Json<'a>, cwd: Json<'a>, agent_id: Json<'a>, tool_response: Option<CallOutcome<'a>> }
    struct ResultMeta<'a> { id: Json<'a>, non_execution_kind: Json<'a>, call_ended: Json<'a> }
}

impl CallOutcome<'_> {
    /// Exit code 1 is no error from `grep`, `diff`, `test` and the like. The CLI then says what it means.
    fn exit_code(&self) -> Option<i32> {
        (self.interrupted.bool() == Some(false) && !self.task_id.is_string()).then(|| self.meaning.is_string().into())
    }
}

/// The hook comes just before the call's result, which for a subagent's call tells less.
pub fn read_hook(request: &HookCallback, tally: &mut Tally) {
    let Some(input) = request.input.as_ref().filter(|_| request.callback_id.is_string()) else { return };
    let (id, outcome) = (input.tool_use_id.text().unwrap_or_default(), input.tool_response.as_ref());
    // A command can have changed it.
    if input.agent_id.is_absent() {
        tally.set_folder(input.cwd);
    }
    // Such a call has only started the work.
    if !outcome.is_some_and(|outcome| outcome.task_id.is_string()) {
        let exit_code = outcome.filter(|_| is_command(&id, tally)).and_then(CallOutcome::exit_code);
        tally.tool_calls.foretell(&id, exit_code, input.duration_ms.count());
    }
}

/// No field has a command's exit code.
pub fn end(id: &str, status: ToolStatus, content: Json, outcome: Option<&CallOutcome>, tally: &Tally) -> CallEnd {
    let exit_code = match status {
        ToolStatus::Failed => content.raw().and_then(code_in_error),
        ToolStatus::Completed => outcome.and_then(CallOutcome::exit_code),
        _ => None,
    };
    CallEnd { exit_code: exit_code.filter(|_| is_command(id, tally)), ..status.into() }
}

fn is_command(id: &str, tally: &Tally) -> bool {
    tally.tool_calls.kind_of_open(id) == Some(CallKind::Execute)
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
