//! The frames of `codex exec --json`.

mod app_server;
pub mod details;
pub mod failure;
pub mod item;

use crate::agent::adapter::SavedForm;
use crate::events::Tally;
use crate::events::{Circumstances, Dialect, FrameKind, Turn};
use crate::events::{Failure, FailureKind, UNREADABLE_TOKENS, Usage};
use crate::json::{Json, fields_of, parse, shape};
pub use app_server::AppServerFrames;
pub use details::LoggedCall;
use failure::{error_message, failure};
pub use item::Item;
use item::Stage;

shape! {
    struct Frame<'a> {
        kind = "type": Json<'a>,
        item: Option<Item<'a>>,
        thread_id: Json<'a>,
        usage: Json<'a>,
        message: Json<'a>,
        error: Json<'a>,
    }
    struct Tokens<'a> {
        input_tokens: Json<'a>,
        cached_input_tokens: Json<'a>,
        cache_write_input_tokens: Json<'a>,
        output_tokens: Json<'a>,
    }
}

#[derive(Default)]
pub struct ExecFrames {
    /// The model has said or done something in this turn, or may have.
    has_items: bool,
}

impl Dialect for ExecFrames {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<FrameKind> {
        let frame = parse::<Option<Frame>>(line).ok()??;
        self.has_items |= frame.item.as_ref().is_some_and(|item| !item.kind.is("error"));
        match &*frame.kind.text()? {
            "item.started" => return Some(item::read(frame.item.as_ref(), Stage::Started, tally)),
            "item.updated" => return Some(item::read(frame.item.as_ref(), Stage::Updated, tally)),
            "item.completed" => return Some(item::read(frame.item.as_ref(), Stage::Completed, tally)),
            "thread.started" => {
                if let Some(id) = frame.thread_id.text() {
                    tally.start(&id, None, None);
                }
                if tally.turn_has_ended() {
                    tally.begin_turn();
                }
            }
            "turn.started" => {
                self.has_items = false;
                tally.begin_turn();
            }
            "turn.completed" => {
                tally.usage = checked_usage(exec_figures(frame.usage), tally);
                let counts_nothing =
                    frame.usage.read::<Option<Tokens>>().is_some_and(|it| it.input_tokens.count() == Some(0));
                return Some(end_turn((counts_nothing && !self.has_items).then(never_asked), tally));
            }
            "turn.failed" => return Some(end_turn(Some(failure(frame.error)), tally)),
            "error" => {
                // Retries and fatal errors have one shape. Only the terminal frame tells them apart for certain.
                let message = frame.message.text().unwrap_or_default();
                if message.starts_with("Reconnecting") { tally.retry(&message) } else { tally.warn(&message) }
            }
            _ => return Some(FrameKind::Unknown),
        }
        Some(FrameKind::Ordinary)
    }

    fn read_start(&mut self, start: &str, tally: &mut Tally) {
        let Frame { kind, item, .. } = fields_of(start);
        let item = item.unwrap_or_default();
        self.has_items = true;
        if kind.text().is_none_or(|kind| kind.starts_with("item.")) {
            item::read_start(item.kind.text().as_deref(), &item, kind.is("item.started"), tally);
        }
    }

    fn conclude(&self, tally: &mut Tally, circumstances: &Circumstances) {
        if tally.usage.is_some() && tally.subagents.ids().any(|id| !tally.spending.has_share_of(id)) {
            tally.warn("usage leaves out a subagent");
        }
        take_structured_output(tally, circumstances);
    }
}

pub fn recognize(line: &str, [rollout, app_server]: [SavedForm; 2]) -> Option<SavedForm> {
    shape! {
        struct Marks<'a> { kind = "type": Json<'a>, payload: Json<'a>, method: Json<'a>, id: Json<'a>, msg: Option<Frame<'a>>, result: Option<Greeting<'a>> }
        struct Greeting<'a> { home = "codexHome": Json<'a>, thread: Json<'a> }
    }
    let marks = parse::<Option<Marks>>(line).ok()??;
    let is_ours = |method: &str| ["thread/", "turn/", "item/"].iter().any(|family| method.starts_with(family));
    let is_reply =
        marks.result.is_some_and(|it| !marks.id.is_absent() && (it.home.is_string() || it.thread.is_object()));
    if is_reply || marks.method.text().is_some_and(|method| is_ours(&method)) {
        return Some(app_server);
    }
    let has_older_envelope = marks.id.is_string() && marks.msg.is_some_and(|msg| msg.kind.is_string());
    if has_older_envelope || marks.kind.is("session.created") {
        return Some(SavedForm::Other("in the format of an older Codex"));
    }
    match &*marks.kind.text()? {
        "session_meta" | "turn_context" | "event_msg" | "response_item" | "token_usage_record"
            if marks.payload.is_object() =>
        {
            Some(rollout)
        }
        "thread.started" | "turn.started" | "turn.completed" | "turn.failed" | "item.started" | "item.updated"
        | "item.completed" => Some(SavedForm::Output),
        _ => None,
    }
}

/// Codex's structured answer is its last message, which it does not check.
fn take_structured_output(tally: &mut Tally, circumstances: &Circumstances) {
    if circumstances.expects_json && matches!(tally.turn, Turn::Ended(None)) {
        tally.structured_output =
            [tally.last_answer(), tally.answer()].into_iter().find_map(|text| parse::<Json>(&text?).ok()?.to_raw());
    }
}

fn end_turn(failure: Option<Failure>, tally: &mut Tally) -> FrameKind {
    tally.tool_calls.abandon_open();
    tally.end_turn(failure);
    FrameKind::TurnEnd
}

/// `codex exec` calls such a turn completed, and does not name the hook.
pub fn never_asked() -> Failure {
    Failure::new(
        FailureKind::Hook,
        "the turn ended before the model was asked, as it does when a hook blocks the prompt",
    )
}

/// As `codex exec` and a rollout spell it.
pub fn exec_usage(tokens: Json) -> Option<Usage> {
    usage(exec_figures(tokens))
}

fn exec_figures(tokens: Json<'_>) -> [Json<'_>; 4] {
    let tokens = tokens.read::<Option<Tokens>>().unwrap_or_default();
    [tokens.input_tokens, tokens.cached_input_tokens, tokens.cache_write_input_tokens, tokens.output_tokens]
}

/// Warns of a figure that is there but cannot be read.
fn checked_usage(figures: [Json; 4], tally: &mut Tally) -> Option<Usage> {
    if figures.iter().any(|figure| !figure.is_nullish() && figure.count().is_none()) {
        tally.warn_once(UNREADABLE_TOKENS);
    }
    usage(figures)
}

/// Codex's input count already includes the cache. It reports zeros when the API gave no figures.
fn usage([input, cached, cache_write, output]: [Json; 4]) -> Option<Usage> {
    let usage = Usage {
        input_tokens: input.count()?,
        cached_input_tokens: cached.count_or_zero()?,
        cache_write_tokens: cache_write.count_or_zero()?,
        output_tokens: output.count()?,
        cost_usd: None,
    };
    (usage != Usage::default()).then_some(usage)
}
