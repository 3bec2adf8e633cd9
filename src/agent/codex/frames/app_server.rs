//! The messages of `codex app-server`, read into the same events and summary as those of `codex exec`.

use super::item::{self, Item, Stage};
use super::{end_turn, error_message, failure, take_structured_output, usage};
use crate::events::{self, Circumstances, Dialect, FrameKind, content_text};
use crate::events::{Failure, FailureKind, Usage};
use crate::events::{MAX_NAME_BYTES, Tally, clip};
use crate::json::{Json, fields_of, parse, shape};

shape! {
    struct Message<'a> { id: Json<'a>, method: Json<'a>, params: Option<Params<'a>>, result: Json<'a> }
    struct Params<'a> {
        thread_id = "threadId": Json<'a>,
        turn_id = "turnId": Json<'a>,
        item: Option<Item<'a>>,
        turn: Option<Turn<'a>>,
        token_usage = "tokenUsage": Option<TokenUsage<'a>>,
        error: Json<'a>,
        will_retry = "willRetry": Json<'a>,
        message: Json<'a>,
        summary: Json<'a>,
        run: Option<HookRun<'a>>,
        from_model = "fromModel": Json<'a>,
        to_model = "toModel": Json<'a>,
    }
    struct Turn<'a> { id: Json<'a>, status: Json<'a>, error: Json<'a> }
    struct HookRun<'a> { event = "eventName": Json<'a>, status: Json<'a>, entries: Json<'a> }
    struct TokenUsage<'a> { total: Option<Tokens<'a>> }
    struct Tokens<'a> {
        input = "inputTokens": Json<'a>,
        cached = "cachedInputTokens": Json<'a>,
        cache_write = "cacheWriteInputTokens": Json<'a>,
        output = "outputTokens": Json<'a>,
    }
    struct Opened<'a> { thread: Option<Thread<'a>>, model: Json<'a> }
    struct Thread<'a> { id: Json<'a>, cli_version = "cliVersion": Json<'a> }
}

/// Families of notifications that say nothing that an event or a summary holds.
const UNEVENTFUL: [&str; 14] = [
    "account/",
    "app/",
    "autoApprovalReview/",
    "fs/",
    "hook/",
    "item/",
    "mcpServer/",
    "model/",
    "modelProvider/",
    "project/",
    "remoteControl/",
    "skills/",
    "thread/",
    "turn/",
];

/// Follows the first thread that is started or resumed.
#[derive(Debug, Default)]
pub struct AppServerFrames {
    model: Option<String>,
    cli_version: Option<String>,
    turn_id: String,
    /// The thread's total before the current turn. A resumed thread reports it again, under an earlier turn's id.
    earlier_usage: Usage,
    /// A hook has blocked or stopped something, and the model has not gone on since.
    hook_failure: Option<Failure>,
}

impl Dialect for AppServerFrames {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<FrameKind> {
        let message = parse::<Option<Message>>(line).ok()??;
        let Some(method) = message.method.text() else {
            message.id.raw()?;
            self.read_reply(message.result, tally);
            return Some(FrameKind::Control);
        };
        if !message.id.is_absent() || method == "serverRequest/resolved" {
            return Some(FrameKind::Control);
        }
        let params = message.params.unwrap_or_default();
        // A subagent has a thread of its own, whose turns must not end ours.
        let ours = params.thread_id.text().zip(tally.session_id.as_deref()).is_none_or(|(thread, ours)| thread == ours);
        let item_kind = params.item.as_ref().and_then(|item| item.kind.text());
        let may_ask = matches!(item_kind.as_deref(), Some("commandExecution" | "fileChange" | "mcpToolCall"));
        let kind = if ours { self.read_notification(&method, params, tally) } else { FrameKind::Ordinary };
        Some(if may_ask { FrameKind::Control } else { kind })
    }

    fn read_start(&mut self, start: &str, tally: &mut Tally) {
        let Message { method, params, .. } = fields_of(start);
        let item = params.and_then(|params| params.item).unwrap_or_default();
        if method.is("item/started") || method.is("item/completed") {
            let kind = item.kind.text().map(|kind| exec_name(&kind).unwrap_or_default());
            item::read_start(kind, &item, method.is("item/started"), tally);
        }
    }

    fn conclude(&self, tally: &mut Tally, circumstances: &Circumstances) {
        if matches!(tally.turn, events::Turn::Running) && tally.usage.is_some() {
            tally.warn("usage leaves out the work that was unfinished at the end");
        }
        take_structured_output(tally, circumstances);
    }
}

impl AppServerFrames {
    fn read_notification(&mut self, method: &str, params: Params, tally: &mut Tally) -> FrameKind {
        let of_another_turn = params.turn_id.text().is_some_and(|id| id != self.turn_id);
        match method {
            "item/started" | "item/completed" if of_another_turn => {}
            "item/started" => return read_item(params.item.as_ref(), Stage::Started, tally),
            "item/completed" => {
                if params.item.as_ref().is_some_and(|item| item.kind.is("agentMessage") || item.kind.is("reasoning")) {
                    self.hook_failure = None;
                }
                return read_item(params.item.as_ref(), Stage::Completed, tally);
            }
            "hook/completed" => self.hook_failure = params.run.and_then(hook_failure).or(self.hook_failure.take()),
            "model/rerouted" => {
                let [from, to] =
                    [params.from_model, params.to_model].map(|model| model.text().unwrap_or("another model".into()));
                tally.warn(&format!("{to} answered in place of {from}"));
            }
            "turn/started" => {
                let id = params.turn.and_then(|turn| turn.id.text()).unwrap_or_default();
                clip(&id, MAX_NAME_BYTES).clone_into(&mut self.turn_id);
                self.earlier_usage = tally.usage.unwrap_or_default();
                if let Some(thread) = tally.session_id.clone() {
                    tally.start(&thread, self.model.clone(), self.cli_version.clone());
                }
                self.hook_failure = None;
                tally.begin_turn();
                return FrameKind::Control;
            }
            "turn/completed" => {
                tally.turn_usage = tally.usage.and_then(|total| total.since(self.earlier_usage));
                return end_turn(turn_failure(&params.turn.unwrap_or_default()).or(self.hook_failure.take()), tally);
            }
            "thread/tokenUsage/updated" => {
                let total = params.token_usage.and_then(|usage| usage.total).unwrap_or_default();
                tally.usage = usage([total.input, total.cached, total.cache_write, total.output]);
                if of_another_turn {
                    self.earlier_usage = tally.usage.unwrap_or_default();
                }
            }
            "error" => {
                let message = error_message(params.error).unwrap_or_default();
                if params.will_retry.bool() == Some(true) { tally.retry(&message) } else { tally.warn(&message) }
            }
            "warning" | "guardianWarning" | "configWarning" | "deprecationNotice" => {
                tally.warn(&params.message.text().or_else(|| params.summary.text()).unwrap_or_default());
            }
            _ if UNEVENTFUL.iter().any(|family| method.starts_with(family)) => {}
            _ => return FrameKind::Unknown,
        }
        FrameKind::Ordinary
    }

    fn read_reply(&mut self, result: Json, tally: &mut Tally) {
        if tally.session_id.is_none()
            && let Some(Opened { thread: Some(thread), model }) = result.read()
        {
            tally.session_id = thread.id.text().map(|id| clip(&id, MAX_NAME_BYTES).to_owned());
            (self.model, self.cli_version) = (model.string(), thread.cli_version.string());
        }
    }
}

fn read_item(item: Option<&Item>, stage: Stage, tally: &mut Tally) -> FrameKind {
    match item.and_then(|item| Some((exec_name(&item.kind.text()?)?, item))) {
        None => FrameKind::Unknown,
        Some(("", _)) => FrameKind::Ordinary,
        Some((kind, item)) => item::read_as(kind, item, stage, tally),
    }
}

/// Items keep the names that `codex exec` gives them. One that says nothing that a summary holds has an empty name.
fn exec_name(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "agentMessage" => "agent_message",
        "reasoning" => "reasoning",
        "commandExecution" => "command_execution",
        "fileChange" => "file_change",
        "mcpToolCall" => "mcp_tool_call",
        "webSearch" => "web_search",
        "collabAgentToolCall" => "collab_tool_call",
        "dynamicToolCall" => "dynamic_tool_call",
        "imageView" => "image_view",
        "imageGeneration" => "image_generation",
        "sleep" => "sleep",
        "userMessage" | "hookPrompt" | "functionCallOutput" | "plan" | "subAgentActivity" | "contextCompaction"
        | "enteredReviewMode" | "exitedReviewMode" => "",
        _ => return None,
    })
}

/// A hook on a tool call refuses only that call.
fn hook_failure(run: HookRun) -> Option<Failure> {
    let event =
        run.event.text().filter(|event| !matches!(&**event, "preToolUse" | "permissionRequest" | "postToolUse"))?;
    let status = run.status.text().filter(|status| status == "blocked" || status == "stopped")?;
    Some(Failure::new(FailureKind::Hook, format!("a {event} hook {status} the turn: {}", content_text(run.entries))))
}

fn turn_failure(turn: &Turn) -> Option<Failure> {
    match turn.status.text().as_deref() {
        Some("completed") => None,
        Some("interrupted") => Some(Failure::interrupted()),
        _ => Some(failure(turn.error)),
    }
}
