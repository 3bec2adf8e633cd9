//! Codex's items: messages, reasoning and tool calls.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};

use super::error_message;
use crate::events::FrameKind;
use crate::events::ToolStatus;
use crate::events::{Tally, content_text};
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
        /// The rest are app-server's.
        path: Json<'a>,
        success: Json<'a>,
        failure: Json<'a>,
        content_items = "contentItems": Json<'a>,
        summary: Json<'a>,
        app_output = "aggregatedOutput": Json<'a>,
        app_exit_code = "exitCode": Json<'a>,
    }
    struct McpResult<'a> { content: Json<'a> }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Started,
    Updated,
    Completed,
}

pub fn read(item: Option<&Item>, stage: Stage, tally: &mut Tally) -> FrameKind {
    let Some(item) = item else { return FrameKind::Unknown };
    read_as(&item.kind.text().unwrap_or_default(), item, stage, tally)
}

pub fn read_as(kind: &str, item: &Item, stage: Stage, tally: &mut Tally) -> FrameKind {
    match (kind, stage) {
        _ if TOOLS.contains(&kind) => read_tool(kind, item, stage, tally),
        ("agent_message", Stage::Completed) => {
            tally.text(item.text, Json::default());
            if item.phase.is("partial_answer") {
                tally.add_to_answer(&item.text.text().unwrap_or_default());
            } else if !item.phase.is("commentary") {
                tally.propose_answer(item.text);
            }
        }
        ("reasoning", Stage::Completed) => {
            tally.reasoning(item.text, Json::default());
            item.summary.for_each_element(|part| tally.reasoning(part, Json::default()));
        }
        // An item of this type is a warning, not a failed turn.
        ("error", Stage::Completed) => tally.warn(&item.message.text().unwrap_or_default()),
        ("agent_message" | "reasoning" | "error" | "todo_list", _) => {}
        _ => return FrameKind::Unknown,
    }
    FrameKind::Ordinary
}

/// Takes the start of an item that was too long. Without a `kind`, it may have been anything.
pub fn read_start(kind: Option<&str>, item: &Item, has_only_started: bool, tally: &mut Tally) {
    match (kind, item.id.text()) {
        (Some(kind), Some(id)) if TOOLS.contains(&kind) => {
            if !tally.tool_calls.is_open(&id) {
                tally.tool_call(&id, kind, Json::default(), || None);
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

fn read_tool(name: &str, item: &Item, stage: Stage, tally: &mut Tally) {
    let id = item.id.text().unwrap_or_default();
    if !tally.tool_calls.is_open(&id) {
        // A command that outlived its turn completes later. It has been counted.
        if tally.turn_has_ended() && stage != Stage::Started {
            return;
        }
        tally.tool_call(&id, name, Json::default(), || input(item));
    }
    if stage == Stage::Completed {
        match status(name, item) {
            ToolStatus::Unfinished => tally.tool_calls.close(&id, ToolStatus::Unfinished),
            status => tally.tool_result(&id, status, || output(item)),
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
