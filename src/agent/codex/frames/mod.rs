//! The frames of `codex exec --json`.

mod app_server;
mod item;

use crate::agent::adapter::SavedForm;
use crate::events::Tally;
use crate::events::{Circumstances, Dialect, FrameKind, Turn};
use crate::events::{Failure, FailureKind, Usage};
use crate::json::{Json, parse, shape};
pub use app_server::AppServerFrames;
use item::{Item, Stage};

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
    struct ErrorBody<'a> { message: Json<'a> }
}

pub struct ExecFrames;

impl Dialect for ExecFrames {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<FrameKind> {
        let frame = parse::<Option<Frame>>(line).ok()??;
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
            "turn.started" => tally.begin_turn(),
            "turn.completed" => {
                tally.usage = frame.usage.read::<Option<Tokens>>().and_then(|t| {
                    usage([t.input_tokens, t.cached_input_tokens, t.cache_write_input_tokens, t.output_tokens])
                });
                return Some(end_turn(None, tally));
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

    fn conclude(&self, tally: &mut Tally, circumstances: &Circumstances) {
        take_structured_output(tally, circumstances);
    }
}

pub fn recognize(line: &str) -> Option<SavedForm> {
    shape! {
        struct Marks<'a> { kind = "type": Json<'a>, payload: Json<'a>, method: Json<'a> }
    }
    let marks = parse::<Option<Marks>>(line).ok()??;
    if marks.method.text().is_some_and(|method| method.starts_with("thread/")) {
        return Some(SavedForm::Other("a Codex app-server conversation"));
    }
    match &*marks.kind.text()? {
        "session_meta" if marks.payload.is_object() => Some(SavedForm::Other("a Codex rollout file")),
        "thread.started" | "turn.started" | "turn.completed" | "turn.failed" | "item.started" | "item.updated"
        | "item.completed" => Some(SavedForm::Output),
        _ => None,
    }
}

/// Codex's structured answer is its last message, which it does not check.
fn take_structured_output(tally: &mut Tally, circumstances: &Circumstances) {
    if circumstances.expects_json && matches!(tally.turn, Turn::Ended(None)) {
        tally.structured_output = tally.answer().and_then(|text| parse::<Json>(&text).ok()?.to_raw());
    }
}

fn end_turn(failure: Option<Failure>, tally: &mut Tally) -> FrameKind {
    tally.tool_calls.abandon_open();
    tally.end_turn(failure);
    FrameKind::TurnEnd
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

fn error_message(error: Json) -> Option<String> {
    error.string().or_else(|| error.read::<Option<ErrorBody>>()?.message.string())
}

/// A failed turn has no code, only prose.
fn failure(error: Json) -> Failure {
    let Some(message) = error_message(error) else {
        return Failure::new(FailureKind::Other, "codex reported a failed turn, and no cause");
    };
    let lower = message.to_ascii_lowercase();
    let status =
        lower.split("status").skip(1).find_map(|rest| rest.trim_start_matches([':', ' ']).get(..3)?.parse().ok());
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let kind = match status {
        Some(status) => FailureKind::of_http_status(status),
        None if mentions(&["rate limit", "usage limit", "quota", "too many requests"]) => FailureKind::RateLimit,
        None if mentions(&["unauthorized", "api key", "access token", "sign in again"]) => FailureKind::Auth,
        None => FailureKind::Api,
    };
    Failure { kind, message }
}
