//! Claude's terminal frame.

use crate::events::{Failure, FailureKind, ToolStatus, Usage};
use crate::events::{MAX_NAME_BYTES, Tally, Turn, UNREADABLE_TOKENS, clip};
use crate::json::{Json, fields_of, shape};

/// Each denial is looked up in the list of calls, so their number is bounded.
const MAX_DENIALS: usize = 1000;

/// The terminal reasons for a request that could not be made or a reply that could not be used.
const API_REASONS: [&str; 7] = [
    "api_error",
    "blocking_limit",
    "image_error",
    "malformed_tool_use_exhausted",
    "model_error",
    "prompt_too_long",
    "rapid_refill_breaker",
];

shape! {
    struct ResultFrame<'a> {
        subtype: Json<'a>,
        is_error: Json<'a>,
        terminal_reason: Json<'a>,
        startup_failure_reason: Json<'a>,
        api_error_status: Json<'a>,
        num_turns: Json<'a>,
        local_command: Json<'a>,
        origin: Option<Origin<'a>>,
        session_id: Json<'a>,
        result: Json<'a>,
        errors: Json<'a>,
        structured_output: Json<'a>,
        permission_denials: Json<'a>,
        total_cost_usd: Json<'a>,
        model_usage = "modelUsage": Json<'a>,
        model_usage_since_last_result: Json<'a>,
    }
    struct ModelUsage<'a> {
        input = "inputTokens": Json<'a>,
        output = "outputTokens": Json<'a>,
        cache_read = "cacheReadInputTokens": Json<'a>,
        cache_write = "cacheCreationInputTokens": Json<'a>,
        cost = "costUSD": Json<'a>,
        cost_basis = "costBasis": Json<'a>,
    }
    struct Origin<'a> { kind: Json<'a> }
    struct Denial<'a> { tool_use_id: Json<'a> }
}

/// What earlier frames of the turn have said, and its result does not repeat.
#[derive(Clone, Copy, Debug, Default)]
pub struct Omens {
    pub api_error: Option<FailureKind>,
    pub hook_stopped: bool,
    /// A slash command or a skill did not run.
    pub command_failed: bool,
    /// The turn was interrupted in order to stop the run.
    pub stopped: bool,
}

pub fn kind_of_api_error(error: &str) -> FailureKind {
    match error {
        "authentication_failed"
        | "oauth_org_not_allowed"
        | "account_on_hold"
        | "verification_required"
        | "cloud_credential_error" => FailureKind::Auth,
        "rate_limit" | "billing_error" => FailureKind::RateLimit,
        _ => FailureKind::Api,
    }
}

pub fn read(line: &str, omens: Omens, tally: &mut Tally) {
    let frame: ResultFrame = fields_of(line);
    let failure = failure_kind(&frame, omens, &tally.turn).map(|kind| Failure::new(kind, describe(&frame, kind)));
    if failure.is_none() {
        tally.propose_answer(frame.result);
        if !frame.structured_output.is_absent() {
            tally.structured_output = frame.structured_output.to_raw();
        }
    }
    // An error before any turn reports zeros and an id that names no conversation. Neither is news.
    if frame.is_error.bool() == Some(false) || failure.is_none() || frame.num_turns.count() != Some(0) {
        let total = checked_usage(frame.model_usage, frame.total_cost_usd, tally);
        tally.set_usage(total);
        // The name of a model with a larger window ends in `[1m]` here, and nowhere else.
        frame
            .model_usage_since_last_result
            .for_each_entry(|model, _| tally.note_model(model.split('[').next().unwrap_or_default()));
        tally.turn_usage = total_usage(frame.model_usage_since_last_result);
        if let Some(id) = frame.session_id.text() {
            tally.session_id = Some(clip(&id, MAX_NAME_BYTES).to_owned());
        }
    }
    let mut denials = 0..MAX_DENIALS;
    frame.permission_denials.for_each_element(|denial| {
        if denials.next().is_some()
            && let Some(id) = denial.read::<Option<Denial>>().and_then(|denial| denial.tool_use_id.text())
        {
            tally.tool_calls.revise(&id, ToolStatus::Denied);
        }
    });
    tally.end_turn(failure);
}

/// An API failure and a turn that never ran have the subtype `success` too, so success needs every field to agree.
fn failure_kind(frame: &ResultFrame, omens: Omens, turn: &Turn) -> Option<FailureKind> {
    let subtype = frame.subtype.text().unwrap_or_default();
    let reason = frame.terminal_reason.text().unwrap_or_default();
    let claims_success = match frame.is_error.bool() {
        Some(is_error) => !is_error && matches!(&*subtype, "success" | ""),
        None => subtype == "success",
    };
    let no_turns = frame.num_turns.count() == Some(0);
    Some(match (&*subtype, &*reason) {
        ("error_max_turns", _) | (_, "max_turns") => FailureKind::MaxTurns,
        ("error_max_budget_usd", _) | (_, "budget_exhausted") => FailureKind::Budget,
        ("error_max_structured_output_retries", _) | (_, "structured_output_retry_exhausted") => {
            FailureKind::OutputSchema
        }
        (_, "aborted_streaming" | "aborted_tools") if omens.stopped => FailureKind::NoResult,
        (_, "aborted_streaming" | "aborted_tools") => FailureKind::Interrupted,
        (_, "hook_stopped" | "stop_hook_prevented" | "tool_deferred" | "tool_deferred_unavailable") => {
            FailureKind::Hook
        }
        (_, "five_hour_line_reached") => FailureKind::RateLimit,
        (_, "" | "completed") if claims_success => match (no_turns, omens.hook_stopped) {
            // Of several tasks that end together, the first ones can get an empty turn.
            (true, false) if frame.origin.as_ref().is_some_and(|origin| origin.kind.is("task-notification")) => {
                return None;
            }
            (true, true) => FailureKind::Hook,
            (true, false) if omens.command_failed || !frame.local_command.is_string() => FailureKind::Other,
            _ => return None,
        },
        _ => match (omens.api_error, frame.api_error_status.count()) {
            (Some(FailureKind::Api) | None, Some(status)) => FailureKind::of_http_status(status),
            (Some(kind), _) => kind,
            _ if API_REASONS.contains(&&*reason) => FailureKind::Api,
            _ if frame.startup_failure_reason.is_string() || (matches!(turn, Turn::NotBegun) && no_turns) => {
                FailureKind::Startup
            }
            _ => FailureKind::Other,
        },
    })
}

fn describe(frame: &ResultFrame, kind: FailureKind) -> String {
    let reason = frame.terminal_reason.text().filter(|reason| reason != "completed");
    match (kind, reason.as_deref()) {
        // The CLI's own text is a line of internal diagnostics.
        (FailureKind::Interrupted, _) => return Failure::interrupted().message,
        (FailureKind::NoResult, _) => return "the run was stopped before its result".to_owned(),
        // Here its text is whatever the model said last.
        (FailureKind::Hook, Some(reason)) => return format!("a hook ended the turn ({reason})"),
        (_, Some(reason)) if frame.is_error.bool() == Some(false) && reason != "api_error" => {
            return format!("claude ended the turn without completing it ({reason})");
        }
        _ => {}
    }
    let mut message = frame.result.string().unwrap_or_default();
    frame.errors.for_each_element(|error| {
        message.push_str(if message.is_empty() { "" } else { "\n" });
        message.push_str(error.text().as_deref().or(error.raw()).unwrap_or_default());
    });
    if message.is_empty() {
        return format!(
            "claude reported a failure ({})",
            reason.or(frame.subtype.text()).unwrap_or("no subtype".into())
        );
    }
    message
}

/// `modelUsage` is the conversation's total, subagents and resumed turns included. `usage` is neither.
fn total_usage(by_model: Json) -> Option<Usage> {
    let mut total = by_model.is_object().then(|| Usage { cost_usd: Some(0.0), ..Usage::default() });
    by_model.for_each_entry(|_, model| {
        total = total.zip(model.read::<Option<ModelUsage>>()).and_then(|(sum, model)| {
            let cost_usd =
                sum.cost_usd.zip(cost(model.cost).filter(|_| !model.is_guess())).map(|(sum, cost)| sum + cost);
            Some(Usage { cost_usd, ..sum.plus_tokens(tokens(&model)?) })
        });
    });
    total
}

impl ModelUsage<'_> {
    /// The CLI has no price for the model, and took another's.
    fn is_guess(&self) -> bool {
        self.cost_basis.is("unknown")
    }
}

/// From the reply to `get_usage`.
pub fn usage_of_session(reply: Json) -> Option<Usage> {
    shape! {
        struct Reply<'a> { session: Option<Session<'a>> }
        struct Session<'a> { model_usage: Json<'a>, total_cost_usd: Json<'a> }
    }
    let session = reply.read::<Option<Reply>>()?.session?;
    priced_usage(session.model_usage, session.total_cost_usd)
}

/// Warns of a figure that is there but cannot be read.
pub fn checked_usage(by_model: Json, dollars: Json, tally: &mut Tally) -> Option<Usage> {
    let total = priced_usage(by_model, dollars);
    if total.is_none() && !by_model.is_nullish() {
        tally.warn_once(UNREADABLE_TOKENS);
    } else if cost(dollars).is_none() && !dollars.is_nullish() {
        tally.warn_once("a cost is not an amount, and was left out");
    }
    total
}

fn priced_usage(by_model: Json, dollars: Json) -> Option<Usage> {
    let mut is_guess = false;
    by_model.for_each_entry(|_, model| is_guess |= model.read::<Option<ModelUsage>>().is_some_and(|it| it.is_guess()));
    Some(Usage { cost_usd: cost(dollars).filter(|_| !is_guess), ..total_usage(by_model)? })
}

fn cost(dollars: Json) -> Option<f64> {
    dollars.number().filter(|cost| cost.is_finite() && *cost >= 0.0)
}

fn tokens(model: &ModelUsage) -> Option<Usage> {
    let (cached_input_tokens, cache_write_tokens) =
        (model.cache_read.count_or_zero()?, model.cache_write.count_or_zero()?);
    Some(Usage {
        input_tokens: model.input.count()? + cached_input_tokens + cache_write_tokens,
        cached_input_tokens,
        cache_write_tokens,
        output_tokens: model.output.count()?,
        cost_usd: None,
    })
}
