//! The messages of `codex app-server`, read into the same events and summary as those of `codex exec`.

use super::item::{self, Item, Origin, Stage, exec_name};
use super::{checked_usage, end_turn, error_message, failure, take_structured_output};
use crate::events::{self, Circumstances, Dialect, FrameKind, content_text};
use crate::events::{EventKind, Failure, FailureKind, MAIN_AGENT, short_id};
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
        item_id = "itemId": Json<'a>,
        delta: Json<'a>,
        summary_index = "summaryIndex": Json<'a>,
        content_index = "contentIndex": Json<'a>,
        plan: Json<'a>,
        name: Json<'a>,
        status: Json<'a>,
        settings = "threadSettings": Option<Opened<'a>>,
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

/// What the protocol has to see too.
const CONTROL: [&str; 4] =
    ["turn/started", "turn/completed", "thread/tokenUsage/updated", "mcpServer/startupStatus/updated"];
const CONTROL_ITEMS: [&str; 6] =
    ["commandExecution", "fileChange", "mcpToolCall", "dynamicToolCall", "userMessage", "contextCompaction"];

/// Follows the first thread that is started or resumed.
#[derive(Debug, Default)]
pub struct AppServerFrames {
    model: Option<String>,
    cli_version: Option<String>,
    turn_id: String,
    functions: Vec<String>,
    /// A subagent can set to work before the call that starts it has told its id.
    latest_spawn: Option<String>,
    /// A hook has blocked or stopped something, and the model has not gone on since.
    hook_failure: Option<Failure>,
    /// The messages come from a file, with no protocol beside them to read the rollouts.
    is_saved: bool,
    /// Within hostrun's sandbox Codex does not use its own, but still warns that it could not.
    is_enclosed: bool,
    has_compacted: bool,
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
        // A file may have lost the reply that opened the thread.
        if self.is_saved && tally.session_id.is_none() {
            tally.session_id = short_id(params.thread_id);
        }
        // A subagent has a thread of its own, whose turns must not end ours.
        let subagent =
            short_id(params.thread_id).filter(|thread| tally.session_id.as_ref().is_some_and(|ours| thread != ours));
        let is_control = CONTROL.contains(&&*method)
            || params
                .item
                .as_ref()
                .and_then(|item| item.kind.text())
                .is_some_and(|kind| CONTROL_ITEMS.contains(&&*kind));
        let kind = match subagent {
            Some(thread) => self.read_subagent(&thread, &method, &params, tally),
            None => self.read_notification(&method, params, tally),
        };
        Some(if is_control && kind == FrameKind::Ordinary { FrameKind::Control } else { kind })
    }

    fn private_prefixes(&self) -> &'static [&'static str] {
        &[r#"{"id":"private-"#]
    }

    fn read_start(&mut self, start: &str, tally: &mut Tally) {
        let Message { method, params, .. } = fields_of(start);
        let item = params.and_then(|params| params.item).unwrap_or_default();
        if method.is("item/started") || method.is("item/completed") {
            let kind = item.kind.is_string().then(|| exec_name(&item).unwrap_or_default());
            item::read_start(kind, &item, method.is("item/started"), tally);
        }
    }

    fn conclude(&self, tally: &mut Tally, circumstances: &Circumstances) {
        if matches!(tally.turn, events::Turn::Running) && tally.usage.is_some() {
            tally.warn("usage leaves out the work that was unfinished at the end");
        }
        if self.has_compacted {
            tally.warn("usage may leave out a compaction");
        }
        take_structured_output(tally, circumstances);
    }
}

impl AppServerFrames {
    pub fn new(functions: Vec<String>, is_enclosed: bool) -> Self {
        Self { functions, is_enclosed, ..Self::default() }
    }

    pub fn saved() -> Self {
        Self { is_saved: true, ..Self::default() }
    }

    fn read_subagent(&mut self, thread: &str, method: &str, params: &Params, tally: &mut Tally) -> FrameKind {
        let subagent = tally.subagents.find(thread);
        let model = subagent.and_then(|subagent| subagent.model.clone());
        let parent_id = subagent.map(|subagent| subagent.call_id.clone()).or_else(|| self.latest_spawn.clone());
        if method == "thread/tokenUsage/updated" {
            report_total(thread, params, tally);
            tally.note_model(&model.unwrap_or_default());
        }
        self.read_work(method, params, Some(parent_id.as_deref().unwrap_or(thread)), tally)
            .unwrap_or(FrameKind::Ordinary)
    }

    /// `None` if it is neither an item nor a delta.
    fn read_work(
        &mut self,
        method: &str,
        params: &Params,
        parent_id: Option<&str>,
        tally: &mut Tally,
    ) -> Option<FrameKind> {
        let mut reasoning = |list, index: Json| {
            let id = || item::part_id(params.item_id, list, index.count().unwrap_or_default());
            tally.words(EventKind::ReasoningDelta, params.delta, parent_id, id);
        };
        match method {
            "item/started" => return Some(self.read_item(params.item.as_ref(), Stage::Started, parent_id, tally)),
            "item/completed" => return Some(self.read_item(params.item.as_ref(), Stage::Completed, parent_id, tally)),
            "item/reasoning/summaryTextDelta" => reasoning("summary", params.summary_index),
            "item/reasoning/textDelta" => reasoning("content", params.content_index),
            "item/agentMessage/delta" => {
                tally.words(EventKind::TextDelta, params.delta, parent_id, || {
                    short_id(params.item_id).unwrap_or_default()
                });
            }
            _ => return None,
        }
        Some(FrameKind::Ordinary)
    }

    fn read_item(
        &mut self,
        item: Option<&Item>,
        stage: Stage,
        parent_id: Option<&str>,
        tally: &mut Tally,
    ) -> FrameKind {
        let Some((kind, item)) = item.and_then(|item| Some((exec_name(item)?, item))) else {
            return FrameKind::Unknown;
        };
        if stage == Stage::Completed && self.is_saved {
            self.has_compacted |= item.kind.is("contextCompaction");
            if parent_id.is_none() && item.kind.is("userMessage") {
                tally.prompt(|| content_text(item.content));
            }
        }
        if kind == "collab_tool_call" && (item.tool.is("spawnAgent") || item.tool.is_absent()) {
            self.latest_spawn = short_id(item.id);
        }
        if kind.is_empty() {
            return FrameKind::Ordinary;
        }
        if parent_id.is_none() {
            tally.note_model(self.model.as_deref().unwrap_or_default());
            self.hook_failure.take_if(|_| stage == Stage::Completed && matches!(kind, "agent_message" | "reasoning"));
        }
        item::read_as(
            kind,
            item,
            stage,
            Origin { parent_id, functions: (!self.is_saved).then_some(&self.functions) },
            tally,
        )
    }

    fn read_notification(&mut self, method: &str, params: Params, tally: &mut Tally) -> FrameKind {
        let of_another_turn = params.turn_id.text().is_some_and(|id| id != self.turn_id);
        if !of_another_turn && let Some(kind) = self.read_work(method, &params, None, tally) {
            return kind;
        }
        match method {
            "turn/plan/updated" => item::read_plan(params.plan, tally),
            "thread/settings/updated" => {
                self.model = params.settings.and_then(|it| short_id(it.model)).or(self.model.take());
            }
            "mcpServer/startupStatus/updated" if params.status.is("failed") => {
                let [name, cause] = [params.name, params.error].map(|text| text.text().unwrap_or_default());
                tally.warn(&format!("the MCP server {name} did not start: {cause}"));
            }
            "hook/completed" => self.hook_failure = params.run.and_then(hook_failure).or(self.hook_failure.take()),
            "model/rerouted" => {
                let [from, to] =
                    [params.from_model, params.to_model].map(|model| model.text().unwrap_or("another model".into()));
                tally.note_model(&params.to_model.text().unwrap_or_default());
                tally.warn(&format!("{to} answered in place of {from}"));
            }
            "turn/started" => {
                let id = params.turn.and_then(|turn| turn.id.text()).unwrap_or_default();
                clip(&id, MAX_NAME_BYTES).clone_into(&mut self.turn_id);
                if let Some(thread) = tally.session_id.clone() {
                    tally.start(&thread, self.model.clone(), self.cli_version.clone());
                }
                self.hook_failure = None;
                tally.begin_turn();
            }
            "turn/completed" => {
                tally.turn_usage = tally.spent_in_turn();
                return end_turn(turn_failure(&params.turn.unwrap_or_default()).or(self.hook_failure.take()), tally);
            }
            "thread/tokenUsage/updated" => {
                let before = tally.usage;
                report_total(MAIN_AGENT, &params, tally);
                // A resumed thread reports its total again, under an earlier turn's id.
                if of_another_turn && tally.usage != before {
                    tally.start_counting();
                }
            }
            "error" => {
                let message = error_message(params.error).unwrap_or_default();
                if params.will_retry.bool() == Some(true) { tally.retry(&message) } else { tally.warn(&message) }
            }
            "configWarning"
                if self.is_enclosed && params.summary.text().is_some_and(|it| it.contains("bubblewrap")) => {}
            "warning" | "guardianWarning" | "configWarning" | "deprecationNotice" => {
                tally.warn(&params.message.text().or_else(|| params.summary.text()).unwrap_or_default());
            }
            _ if UNEVENTFUL.iter().any(|family| method.starts_with(family)) => {}
            _ => return FrameKind::Unknown,
        }
        FrameKind::Ordinary
    }

    fn read_reply(&mut self, result: Json, tally: &mut Tally) {
        if (self.is_saved || tally.session_id.is_none())
            && let Some(Opened { thread: Some(thread), model }) = result.read()
        {
            tally.session_id = thread.id.text().map(|id| clip(&id, MAX_NAME_BYTES).to_owned());
            (self.model, self.cli_version) = (model.string(), thread.cli_version.string());
        }
    }
}

fn report_total(agent: &str, params: &Params, tally: &mut Tally) {
    let total = params.token_usage.as_ref().and_then(|usage| usage.total.as_ref());
    let total = total.and_then(|it| checked_usage([it.input, it.cached, it.cache_write, it.output], tally));
    tally.report_share(agent, total.unwrap_or_default());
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
