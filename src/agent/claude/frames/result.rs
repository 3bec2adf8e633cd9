//! Claude's terminal frame.

use crate::events::{Failure, FailureKind, ToolStatus, Usage};
use crate::events::{MAX_NAME_BYTES, Tally, Turn, clip};
use crate::json::{Json, fields_of, shape};

/// Each denial is looked up in the list of calls, so their number is bounded.
const MAX_DENIALS: usize = 1000;

shape! {
    struct ResultFrame<'a> {
        subtype: Json<'a>,
        is_error: Json<'a>,
        terminal_reason: Json<'a>,
        startup_failure_reason: Json<'a>,
        api_error_status: Json<'a>,
        num_turns: Json<'a>,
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
    }
    struct Denial<'a> { tool_use_id: Json<'a> }
}

pub fn read(line: &str, api_error: Option<FailureKind>, tally: &mut Tally) {
    let frame: ResultFrame = fields_of(line);
    let failure = failure_kind(&frame, api_error, &tally.turn).map(|kind| Failure::new(kind, describe(&frame, kind)));
    if failure.is_none() {
        tally.propose_answer(frame.result);
        if !frame.structured_output.is_absent() {
            tally.structured_output = frame.structured_output.to_raw();
        }
    }
    // An error before any turn reports zeros and an id that names no conversation. Neither is news.
    if failure.is_none() || frame.num_turns.count() != Some(0) {
        tally.usage =
            total_usage(frame.model_usage).map(|usage| Usage { cost_usd: cost(frame.total_cost_usd), ..usage });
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

/// An API failure has the subtype `success`, so no one field decides.
fn failure_kind(frame: &ResultFrame, api_error: Option<FailureKind>, turn: &Turn) -> Option<FailureKind> {
    let subtype = frame.subtype.text().unwrap_or_default();
    let reason = frame.terminal_reason.text().unwrap_or_default();
    let claims_success = match frame.is_error.bool() {
        Some(is_error) => !is_error && !subtype.starts_with("error"),
        None => subtype == "success",
    };
    Some(match (&*subtype, &*reason) {
        ("error_max_turns", _) | (_, "max_turns") => FailureKind::MaxTurns,
        ("error_max_budget_usd", _) | (_, "budget_exhausted") => FailureKind::Budget,
        ("error_max_structured_output_retries", _) => FailureKind::OutputSchema,
        (_, "aborted_streaming" | "aborted_tools") => FailureKind::Interrupted,
        _ if claims_success && reason != "api_error" => return None,
        _ => match (frame.api_error_status.count(), api_error) {
            (Some(status), _) => FailureKind::of_http_status(status),
            (None, Some(kind)) => kind,
            _ if reason == "api_error" => FailureKind::Api,
            _ if frame.startup_failure_reason.is_string() => FailureKind::Startup,
            _ if matches!(turn, Turn::NotBegun) && frame.num_turns.count() == Some(0) => FailureKind::Startup,
            _ => FailureKind::Other,
        },
    })
}

fn describe(frame: &ResultFrame, kind: FailureKind) -> String {
    if kind == FailureKind::Interrupted {
        // The CLI's own text is a line of internal diagnostics.
        return Failure::interrupted().message;
    }
    let mut message = frame.result.string().unwrap_or_default();
    frame.errors.for_each_element(|error| {
        message.push_str(if message.is_empty() { "" } else { "\n" });
        message.push_str(error.text().as_deref().or(error.raw()).unwrap_or_default());
    });
    if message.is_empty() {
        return format!("claude reported a failure ({})", frame.subtype.text().unwrap_or("no subtype".into()));
    }
    message
}

/// `modelUsage` is the conversation's total, subagents and resumed turns included. `usage` is neither.
fn total_usage(by_model: Json) -> Option<Usage> {
    let mut total = by_model.is_object().then(|| Usage { cost_usd: Some(0.0), ..Usage::default() });
    by_model.for_each_entry(|_, model| {
        total = total.zip(model.read::<Option<ModelUsage>>()).and_then(|(sum, model)| {
            let cost_usd = sum.cost_usd.zip(cost(model.cost)).map(|(sum, cost)| sum + cost);
            Some(Usage { cost_usd, ..sum.plus_tokens(tokens(&model)?) })
        });
    });
    total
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
