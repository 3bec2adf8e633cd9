//! Codex's items: messages, reasoning and tool calls.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};

use super::{details, error_message};
use crate::events::{Call, CallEnd, EventKind, FrameKind, PlanStep, StepStatus, Tally, ToolStatus};
use crate::events::{content_text, short_id};
use crate::json::{Json, shape};

/// An MCP call that was not approved is marked as failed, with one of these messages.
const MCP_REFUSALS: [&str; 2] = ["user rejected MCP tool call", "MCP tool call requires approval"];

const TOOLS: [&str; 9] = [
    "command_execution",
    "file_change",
    "mcp_tool_call",
    "web_search",
    "collab_tool_call",
    "dynamic_tool_call",
    "image_view",
    "image_generation",
    "sleep",
];

shape! {
    pub struct Item<'a> {
        id: Json<'a>,
        kind = "type": Json<'a>,
        text: Json<'a>,
        command: Json<'a>,
        aggregated_output: Json<'a>,
        exit_code: Json<'a>,
        status: Json<'a>,
        phase: Json<'a>,
        message: Json<'a>,
        changes: Json<'a>,
        server: Json<'a>,
        tool: Json<'a>,
        arguments: Json<'a>,
        result: Json<'a>,
        error: Json<'a>,
        query: Json<'a>,
        prompt: Json<'a>,
        items: Json<'a>,
        receiver_thread_ids: Json<'a>,
        /// The rest are app-server's.
        path: Json<'a>,
        success: Json<'a>,
        failure: Json<'a>,
        content_items = "contentItems": Json<'a>,
        summary: Json<'a>,
        content: Json<'a>,
        model: Json<'a>,
        activity = "kind": Json<'a>,
        duration_ms = "durationMs": Json<'a>,
        receivers = "receiverThreadIds": Json<'a>,
        subagent = "agentThreadId": Json<'a>,
        app_output = "aggregatedOutput": Json<'a>,
        app_exit_code = "exitCode": Json<'a>,
    }
    struct Step<'a> { text: Json<'a>, completed: Json<'a>, step: Json<'a>, status: Json<'a> }
    struct McpResult<'a> { content: Json<'a> }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Started,
    Updated,
    Completed,
}

/// Whose item it is.
#[derive(Clone, Copy, Default)]
pub struct Origin<'a> {
    /// The call that started the subagent.
    pub parent_id: Option<&'a str>,
    /// The names of the caller's functions, whose calls are reported under those names.
    pub functions: &'a [String],
}

pub fn read(item: Option<&Item>, stage: Stage, tally: &mut Tally) -> FrameKind {
    let Some(item) = item else { return FrameKind::Unknown };
    read_as(&item.kind.text().unwrap_or_default(), item, stage, Origin::default(), tally)
}

pub fn read_as(kind: &str, item: &Item, stage: Stage, origin: Origin, tally: &mut Tally) -> FrameKind {
    let block_id = || short_id(item.id).unwrap_or_default();
    match (kind, stage) {
        _ if TOOLS.contains(&kind) => read_tool(kind, item, stage, origin, tally),
        ("agent_message", Stage::Completed) => {
            tally.words(EventKind::Text, item.text, origin.parent_id, block_id);
            if origin.parent_id.is_some() {
                return FrameKind::Ordinary;
            }
            if item.phase.is("partial_answer") {
                tally.add_to_answer(&item.text.text().unwrap_or_default());
            } else if !item.phase.is("commentary") {
                tally.propose_answer(item.text);
            }
        }
        ("reasoning", Stage::Completed) => {
            tally.words(EventKind::Reasoning, item.text, origin.parent_id, block_id);
            for (list, parts) in [("summary", item.summary), ("content", item.content)] {
                let mut index = 0;
                parts.for_each_element(|part| {
                    tally.words(EventKind::Reasoning, part, origin.parent_id, || part_id(item.id, list, index));
                    index += 1;
                });
            }
        }
        ("todo_list", Stage::Started | Stage::Updated) => read_plan(item.items, tally),
        // An item of this type is a warning, not a failed turn.
        ("error", Stage::Completed) => tally.warn(&item.message.text().unwrap_or_default()),
        ("agent_message" | "reasoning" | "error" | "todo_list", _) => {}
        _ => return FrameKind::Unknown,
    }
    FrameKind::Ordinary
}

/// The block id of one part of a reasoning item.
pub fn part_id(item_id: Json, list: &str, index: u64) -> String {
    format!("{}:{list}:{index}", short_id(item_id).unwrap_or_default())
}

pub fn read_plan(steps: Json, tally: &mut Tally) {
    tally.plan(|add| {
        steps.for_each_element(|step| {
            let Step { text, completed, step, status } = step.read::<Option<Step>>().unwrap_or_default();
            let status = match status.text().as_deref() {
                Some("inProgress") => StepStatus::Active,
                Some("completed") => StepStatus::Done,
                _ if completed.bool() == Some(true) => StepStatus::Done,
                _ => StepStatus::Pending,
            };
            add(PlanStep { text: step.string().or_else(|| text.string()).unwrap_or_default(), status });
        });
    });
}

/// Takes the start of an item that was too long. Without a `kind`, it may have been anything.
pub fn read_start(kind: Option<&str>, item: &Item, has_only_started: bool, tally: &mut Tally) {
    match (kind, item.id.text()) {
        (Some(kind), Some(id)) if TOOLS.contains(&kind) => {
            if !tally.tool_calls.is_open(&id) {
                tally.unread_tool_call(Call { id: &id, name: kind, parent_id: None, kind: details::kind_of(kind) });
            }
            if !has_only_started {
                tally.tool_calls.close(&id, ToolStatus::Unfinished);
            }
        }
        (Some("agent_message"), _) => tally.lose_answer(),
        (Some(kind), _) if !TOOLS.contains(&kind) => {}
        _ => {
            tally.lose_answer();
            tally.tool_calls.abandon_open();
        }
    }
}

fn read_tool(name: &str, item: &Item, stage: Stage, origin: Origin, tally: &mut Tally) {
    let id = item.id.text().unwrap_or_default();
    if !tally.tool_calls.is_open(&id) {
        // A command that outlived its turn completes later. It has been counted.
        if tally.turn_has_ended() && stage != Stage::Started {
            return;
        }
        let function = origin.functions.iter().find(|function| name == "dynamic_tool_call" && item.tool.is(function));
        let call = Call {
            id: &id,
            name: function.map_or(name, String::as_str),
            parent_id: origin.parent_id,
            kind: details::kind_of(name),
        };
        let input = || if function.is_some() { item.arguments.to_raw() } else { input(item) };
        tally.tool_call(call, || details::of_item(name, item), input);
    }
    let mut note_subagent = |thread: Json| {
        thread.text().inspect(|thread| tally.subagents.add(thread, &id, item.model.text().as_deref()));
    };
    note_subagent(item.subagent);
    item.receivers.for_each_element(&mut note_subagent);
    item.receiver_thread_ids.for_each_element(note_subagent);
    if stage == Stage::Completed {
        let status = status(name, item);
        let exit_code = details::exit_code(item.exit_code).or_else(|| details::exit_code(item.app_exit_code));
        // Codex says -1 of a command that it did not start or has killed.
        let end =
            CallEnd { status, exit_code: exit_code.filter(|&code| code != -1), duration_ms: item.duration_ms.count() };
        match status {
            ToolStatus::Unfinished => drop(tally.tool_calls.close(&id, status)),
            ToolStatus::Denied => tally.tool_result(&id, status.into(), || output(item)),
            _ => tally.tool_result(&id, end, || output(item)),
        }
    }
}

fn status(name: &str, item: &Item) -> ToolStatus {
    match item.status.text().as_deref() {
        Some("declined") => ToolStatus::Denied,
        Some("failed")
            if error_message(item.error).is_some_and(|why| MCP_REFUSALS.iter().any(|start| why.starts_with(start))) =>
        {
            ToolStatus::Denied
        }
        Some("failed") => ToolStatus::Failed,
        Some("in_progress" | "inProgress" | "interrupted") => ToolStatus::Unfinished,
        _ if item.success.bool() == Some(false) || !item.failure.is_nullish() => ToolStatus::Failed,
        _ if name != "command_execution" => ToolStatus::Completed,
        // An abandoned command is marked as completed, with a null exit code.
        _ => match item.exit_code.number().or(item.app_exit_code.number()) {
            Some(0.0) => ToolStatus::Completed,
            Some(_) => ToolStatus::Failed,
            None => ToolStatus::Unfinished,
        },
    }
}

/// An item mixes a call's input with its state and its output. These fields are the input.
fn input(item: &Item) -> Option<Box<RawValue>> {
    let fields = [
        ("command", item.command),
        ("changes", item.changes),
        ("server", item.server),
        ("tool", item.tool),
        ("arguments", item.arguments),
        ("query", item.query),
        ("prompt", item.prompt),
        ("path", item.path),
    ];
    to_raw_value(&fields.into_iter().filter(|(_, value)| !value.is_absent()).collect::<BTreeMap<_, _>>()).ok()
}

fn output(item: &Item) -> String {
    let mcp_text = || item.result.read::<Option<McpResult>>().map(|result| content_text(result.content));
    let printed = item.aggregated_output.string().or_else(|| item.app_output.string());
    printed.or_else(|| error_message(item.error)).or_else(mcp_text).unwrap_or_else(|| content_text(item.content_items))
}
