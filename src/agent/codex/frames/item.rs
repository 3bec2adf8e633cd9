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

const UNEVENTFUL: [&str; 8] = [
    "userMessage",
    "hookPrompt",
    "functionCallOutput",
    "plan",
    "subAgentActivity",
    "contextCompaction",
    "enteredReviewMode",
    "exitedReviewMode",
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
        /// These are app-server's.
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
        /// And these are a rollout's.
        duration: Option<Duration<'a>>,
        cwd: Json<'a>,
        stdout: Json<'a>,
        stderr: Json<'a>,
        summary_text: Json<'a>,
        raw_content: Json<'a>,
        agent_thread_id: Json<'a>,
        agent_path: Json<'a>,
        logged_content = "content_items": Json<'a>,
    }
    pub struct Duration<'a> { secs: Json<'a>, nanos: Json<'a> }
    struct Step<'a> { text: Json<'a>, completed: Json<'a>, step: Json<'a>, status: Json<'a> }
    struct Part<'a> { text: Json<'a> }
    struct McpResult<'a> { content: Json<'a> }
}

impl<'a> Item<'a> {
    pub fn duration_ms(&self) -> Option<u64> {
        let logged =
            |it: &Duration| Some(it.secs.count()?.saturating_mul(1000).saturating_add(it.nanos.count()? / 1_000_000));
        self.duration_ms.count().or_else(|| logged(self.duration.as_ref()?))
    }

    /// Visits the threads that it starts or speaks to.
    pub fn for_each_subagent(&self, mut visit: impl FnMut(Json<'a>)) {
        [self.subagent, self.agent_thread_id].into_iter().filter(|thread| thread.is_string()).for_each(&mut visit);
        self.receivers.for_each_element(&mut visit);
        self.receiver_thread_ids.for_each_element(visit);
    }
}

/// What `codex exec` calls an item of app-server or of a rollout. One that a summary has no use for has an empty name.
pub fn exec_name(item: &Item) -> Option<&'static str> {
    Some(match &*item.kind.text()? {
        "agentMessage" | "AgentMessage" => "agent_message",
        "reasoning" | "Reasoning" => "reasoning",
        "commandExecution" | "CommandExecution" => "command_execution",
        "fileChange" | "FileChange" => "file_change",
        "mcpToolCall" | "McpToolCall" => "mcp_tool_call",
        "webSearch" | "WebSearch" => "web_search",
        "collabAgentToolCall" | "CollabAgentToolCall" => "collab_tool_call",
        // With the newer models, this is all that is told of the call.
        "subAgentActivity" | "SubAgentActivity" if item.activity.is("started") => "collab_tool_call",
        "dynamicToolCall" | "DynamicToolCall" => "dynamic_tool_call",
        "imageView" | "ImageView" => "image_view",
        "imageGeneration" | "ImageGeneration" => "image_generation",
        "sleep" | "Sleep" => "sleep",
        other if UNEVENTFUL.iter().any(|kind| kind.eq_ignore_ascii_case(other)) => "",
        _ => return None,
    })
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
    /// The names of the caller's functions, whose calls are reported under those names. A file does not list them.
    pub functions: Option<&'a [String]>,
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
            read_message(item.text, item.phase, origin.parent_id, block_id, tally);
            item.content.for_each_element(|part| {
                let text = part.read::<Option<Part>>().unwrap_or_default().text;
                read_message(text, item.phase, origin.parent_id, block_id, tally);
            });
        }
        ("reasoning", Stage::Completed) if tally.filter.wants(EventKind::Reasoning) => {
            tally.words(EventKind::Reasoning, item.text, origin.parent_id, block_id);
            for (list, parts) in [
                ("summary", item.summary),
                ("summary", item.summary_text),
                ("content", item.content),
                ("content", item.raw_content),
            ] {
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

pub fn read_message(
    text: Json,
    phase: Json,
    parent_id: Option<&str>,
    block_id: impl FnOnce() -> String,
    tally: &mut Tally,
) {
    tally.words(EventKind::Text, text, parent_id, block_id);
    if parent_id.is_some() || !text.is_string() {
        return;
    }
    if phase.is("partial_answer") {
        tally.add_to_answer(&text.text().unwrap_or_default());
    } else if !phase.is("commentary") {
        tally.propose_answer(text);
    }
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
                Some("inProgress" | "in_progress") => StepStatus::Active,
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
        let is_given = |tool: &str| origin.functions.is_none_or(|functions| functions.iter().any(|it| it == tool));
        let function = item.tool.text().filter(|tool| name == "dynamic_tool_call" && is_given(tool));
        let call = Call {
            id: &id,
            name: function.as_deref().unwrap_or(name),
            parent_id: origin.parent_id,
            kind: details::kind_of(name),
        };
        let input = || if function.is_some() { item.arguments.to_raw() } else { input(item) };
        tally.tool_call(call, || details::of_item(name, item), input);
    }
    item.for_each_subagent(|thread| {
        thread.text().inspect(|thread| tally.subagents.add(thread, &id, item.model.text().as_deref()));
    });
    if stage == Stage::Completed {
        let status = status(name, item);
        let exit_code = details::exit_code(item.exit_code).or_else(|| details::exit_code(item.app_exit_code));
        // Codex says -1 of a command that it did not start or has killed.
        let end = CallEnd { status, exit_code: exit_code.filter(|&code| code != -1), duration_ms: item.duration_ms() };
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
    let logged = || Some(item.stdout.string()? + &item.stderr.text().unwrap_or_default());
    let printed = item.aggregated_output.string().or_else(|| item.app_output.string()).or_else(logged);
    let returned = || content_text(item.content_items) + &content_text(item.logged_content);
    printed.or_else(|| error_message(item.error)).or_else(mcp_text).unwrap_or_else(returned)
}
