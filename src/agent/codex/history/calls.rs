//! The calls in a rollout. One has an item only once it has ended, so it is taken from what the model wrote.

use std::collections::BTreeMap;

use serde_json::value::to_raw_value;

use crate::agent::codex::frames::{details, item};
use crate::agent::codex::rollout::Payload;
use crate::events::{Call, CallDetails, CallEnd, CallKind, EventKind, Tally, ToolStatus, content_text};
use crate::json::{Json, fields_of, parse, shape};

const PATCH_HEADINGS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

shape! {
    struct Arguments<'a> { cmd: Json<'a>, command: Json<'a>, plan: Json<'a> }
    /// How an older Codex words a command's output.
    struct Wrapped<'a> { output: Json<'a>, metadata: Option<Metadata<'a>> }
    struct Metadata<'a> { exit_code: Json<'a> }
}

/// Tools that are not named here have an item of another id, as a script's commands do, or are no call in any output.
pub fn begin(payload: &Payload, functions: &[String], parent_id: Option<&str>, tally: &mut Tally) {
    let (Some(id), Some(tool)) = (payload.call_id.text(), payload.name.text()) else { return };
    let namespace = payload.namespace.text().unwrap_or_default();
    let arguments = || payload.arguments.text().unwrap_or_default();
    let name = match (&*namespace, &*tool) {
        ("collaboration" | "multi_agent_v1", _) | (_, "spawn_agent") => "collab_tool_call",
        _ if namespace.starts_with("mcp__") || tool.starts_with("mcp__") => "mcp_tool_call",
        (_, "exec_command" | "shell" | "shell_command") => "command_execution",
        (_, "apply_patch") => "file_change",
        (_, "update_plan") if parent_id.is_none() && tally.filter.wants(EventKind::Plan) => {
            return item::read_plan(fields_of::<Arguments>(&arguments()).plan, tally);
        }
        (_, tool) if functions.iter().any(|function| function == tool) => tool,
        _ => return,
    };
    let kind = details::kind_of(name);
    let details = || match kind {
        CallKind::Execute => {
            let text = arguments();
            let Arguments { cmd, command, .. } = fields_of(&text);
            let command = cmd.string().or_else(|| command.string()).or_else(|| details::command_of(command));
            CallDetails { command, ..CallDetails::of_kind(kind) }
        }
        CallKind::Edit => CallDetails { paths: patched_paths(payload.input), ..CallDetails::of_kind(kind) },
        _ => CallDetails::of_kind(kind),
    };
    let input = || {
        let text = arguments();
        let arguments = parse::<Json>(&text).unwrap_or(payload.arguments);
        let server = to_raw_value(namespace.trim_start_matches("mcp__")).ok()?;
        let fields = match name {
            "file_change" => vec![("patch", payload.input)],
            "collab_tool_call" => vec![("tool", payload.name), ("arguments", arguments)],
            "mcp_tool_call" => vec![("server", Json::from(&*server)), ("tool", payload.name), ("arguments", arguments)],
            _ => return arguments.to_raw(),
        };
        to_raw_value(&fields.into_iter().collect::<BTreeMap<_, _>>()).ok()
    };
    if !tally.tool_calls.is_open(&id) {
        tally.tool_call(Call { id: &id, name, parent_id, kind }, details, input);
    }
}

/// Takes what the model was told of a call that no item has ended.
pub fn end(payload: &Payload, tally: &mut Tally) {
    let id = payload.call_id.text().unwrap_or_default();
    let Some(kind) = tally.tool_calls.kind_of_open(&id) else { return };
    let text = content_text(payload.output);
    let wrapped: Wrapped = fields_of(&text);
    // What follows the heading is the command's own output, which can say anything.
    let (heading, printed) = text.split_once("\nOutput:\n").unwrap_or((&text, &text));
    let is_running =
        |line: &str| line.starts_with("Process running with session ID") || line.starts_with("aborted by user");
    if heading.lines().any(is_running) {
        return;
    }
    let code_in =
        |line: &str| line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))?.parse().ok();
    let code =
        wrapped.metadata.and_then(|it| details::exit_code(it.exit_code)).or_else(|| heading.lines().find_map(code_in));
    let status = match (kind, code) {
        (CallKind::Execute | CallKind::Edit, None) if heading.contains("rejected") => ToolStatus::Denied,
        (CallKind::Execute | CallKind::Edit, code) if code != Some(0) => ToolStatus::Failed,
        _ => ToolStatus::Completed,
    };
    let end = CallEnd { exit_code: code.filter(|_| kind == CallKind::Execute), ..status.into() };
    tally.tool_result(&id, end, || {
        wrapped.output.string().filter(|_| code.is_some()).unwrap_or_else(|| printed.to_owned())
    });
}

fn patched_paths(patch: Json) -> Vec<String> {
    let path_in = |line: &str| PATCH_HEADINGS.iter().find_map(|it| Some(line.strip_prefix(it)?.trim().to_owned()));
    patch.text().unwrap_or_default().lines().filter_map(path_in).collect()
}
