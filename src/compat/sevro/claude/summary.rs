//! The verdict and the bill of a stream with any number of results.

use std::collections::HashSet;

use super::frame::{Frame, for_each_block, for_each_frame, skill_of};
use crate::compat::sevro::{MAX_STREAM_BYTES, records};
use crate::json::{Json, shape};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("Claude event stream exceeds 8 MiB")]
pub struct StreamTooLarge;

/// Token counts are JavaScript numbers: the format lets fractions through.
#[derive(Debug, PartialEq)]
pub struct Summary {
    pub complete: bool,
    pub final_message: Option<String>,
    /// Input and output.
    pub tokens: Option<(f64, f64)>,
    pub cost_usd: Option<f64>,
}

struct TurnResult {
    session_id: Option<String>,
    succeeded: bool,
    tokens: Option<(f64, f64)>,
    cost_usd: Option<f64>,
}

pub fn summarize(stream: &[u8], exited_cleanly: bool) -> Result<Summary, StreamTooLarge> {
    if stream.len() > MAX_STREAM_BYTES {
        return Err(StreamTooLarge);
    }
    let mut results = Vec::new();
    let mut final_message = None;
    let mut well_formed = true;
    for_each_frame(stream, |frame| match frame.kind.text().as_deref() {
        Some("assistant") => well_formed &= is_well_formed_reply(&frame),
        Some("result") => match TurnResult::read(&frame) {
            Some(result) => {
                results.push(result);
                final_message = frame.result.string();
            }
            None => well_formed = false,
        },
        Some(_) => {}
        None => well_formed = false,
    });

    if !well_formed || results.is_empty() {
        return Ok(Summary { complete: false, final_message, tokens: None, cost_usd: None });
    }
    Ok(Summary {
        complete: exited_cleanly && results.iter().all(|result| result.succeeded),
        final_message,
        tokens: results
            .iter()
            .try_fold((0.0, 0.0), |sum, result| result.tokens.map(|(input, output)| (sum.0 + input, sum.1 + output))),
        cost_usd: total_cost(&results),
    })
}

fn is_well_formed_reply(frame: &Frame) -> bool {
    let mut skills_are_named = true;
    let blocks_are_objects = for_each_block(frame.message.as_ref(), |block| {
        if block.calls_skill() {
            skills_are_named &= block.invocation().text().is_some_and(|text| skill_of(&text).is_some());
        }
    });
    blocks_are_objects && skills_are_named
}

/// A result's `usage` is its own turn's, but its cost is the session's so far, across `--resume` too.
fn total_cost(results: &[TurnResult]) -> Option<f64> {
    let mut sessions = HashSet::new();
    let is_latest = |result: &&TurnResult| result.session_id.clone().is_none_or(|id| sessions.insert(id));
    let latest: Vec<_> = results.iter().rev().filter(is_latest).collect();
    latest.iter().rev().try_fold(0.0, |sum, result| Some(sum + result.cost_usd?))
}

impl TurnResult {
    fn read(frame: &Frame) -> Option<Self> {
        let subtype = frame.subtype.text().filter(|subtype| !records::is_blank(subtype))?;
        let is_error = frame.is_error.bool()?;
        frame.result.is_string().then(|| Self {
            session_id: frame.session_id.string(),
            succeeded: subtype == "success" && !is_error,
            tokens: tokens(frame.usage),
            cost_usd: amount(frame.total_cost_usd),
        })
    }
}

fn tokens(usage: Json) -> Option<(f64, f64)> {
    shape! {
        struct Usage<'a> {
            input_tokens: Json<'a>,
            cache_creation_input_tokens: Json<'a>,
            cache_read_input_tokens: Json<'a>,
            output_tokens: Json<'a>,
        }
    }
    let usage = usage.read::<Option<Usage>>()?;
    let cached = |value: Json| if value.is_nullish() { Some(0.0) } else { amount(value) };
    let input = amount(usage.input_tokens)?
        + cached(usage.cache_creation_input_tokens)?
        + cached(usage.cache_read_input_tokens)?;
    Some((input, amount(usage.output_tokens)?))
}

fn amount(value: Json) -> Option<f64> {
    value.number().filter(|number| number.is_finite() && *number >= 0.0)
}
