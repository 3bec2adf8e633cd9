//! Decides the outcome, from the last terminal frame and the way the process ended.

use super::summary::{Failure, FailureKind, Outcome, Summary};
use super::tally::{MAX_MESSAGE_BYTES, Tally, Turn};
use super::tool_calls::MAX_DETAIL_BYTES;
use crate::stream::escapes;

/// How the CLI's process ended.
#[derive(Clone, Debug, Default)]
pub enum Ending {
    /// The frames alone decide: the CLI is still alive, or we stopped it after its last result.
    #[default]
    Irrelevant,
    /// A saved transcript does not tell, and may have been cut anywhere.
    Unknown,
    Exited(i64),
    /// Killed by the named signal, which we did not send.
    Signaled(String),
    /// We cut it short before its last result.
    Cut(Failure),
}

/// What the frames cannot tell.
#[derive(Clone, Debug, Default)]
pub struct Circumstances<'a> {
    pub ending: Ending,
    pub stderr: &'a str,
    /// An output schema was given, so the answer has to be JSON.
    pub expects_json: bool,
}

pub fn summarize(agent: &'static str, tally: Tally, circumstances: &Circumstances) -> Summary {
    let final_message = tally.answer();
    let (outcome, failure) = match judge(agent, &tally, circumstances) {
        Some((outcome, failure)) => (outcome, Some(failure)),
        None => (Outcome::Completed, None),
    };

    let mut warnings = tally.warnings;
    if tally.unlisted_warnings > 0 {
        warnings.push(format!("{} more warnings are not listed", tally.unlisted_warnings));
    }
    if tally.tool_calls.has_dropped_details() {
        warnings
            .push(format!("the calls' commands and paths passed {MAX_DETAIL_BYTES} bytes, and some are not listed"));
    }
    let call_count = tally.tool_calls.count();
    let tool_calls = tally.tool_calls.into_listed();
    if call_count > tool_calls.len() as u64 {
        warnings.push(format!("only the first {} of {call_count} tool calls are listed", tool_calls.len()));
    }
    Summary {
        agent,
        outcome,
        failure,
        session_id: tally.session_id,
        final_message,
        structured_output: tally.structured_output,
        usage: tally.usage,
        models: tally.models,
        tool_calls,
        warnings,
        stream: tally.counts,
    }
}

fn judge(agent: &str, tally: &Tally, circumstances: &Circumstances) -> Option<(Outcome, Failure)> {
    let bad_exit = match &circumstances.ending {
        Ending::Cut(failure) => return Some((Outcome::Incomplete, failure.clone())),
        Ending::Irrelevant | Ending::Unknown | Ending::Exited(0) => None,
        Ending::Exited(code) => Some(format!("{agent} exited with code {code}")),
        Ending::Signaled(signal) => Some(format!("{agent} was killed by {signal}")),
    };
    let explained = |kind, what: String| Failure::new(kind, what + &last_words(tally, circumstances.stderr));

    Some(match (&tally.turn, bad_exit) {
        (Turn::Ended(Some(lost)), _) if lost.kind == FailureKind::NoResult => (Outcome::Incomplete, lost.clone()),
        (Turn::Ended(Some(failure)), _) => (Outcome::Failed, failure.clone()),
        (Turn::Ended(None), Some(exit)) => (Outcome::Failed, explained(FailureKind::Exit, exit + " after its result")),
        (Turn::Ended(None), None) if tally.counts.truncated => {
            let message =
                format!("the output of {agent} ended inside a frame, after a result that may not be its last");
            (Outcome::Incomplete, Failure::new(FailureKind::NoResult, message))
        }
        (Turn::Ended(None), None) if circumstances.expects_json && tally.structured_output.is_none() => {
            let message = "an output schema was given, but the answer is missing or is not JSON";
            (Outcome::Failed, Failure::new(FailureKind::OutputSchema, message))
        }
        (Turn::Ended(None), None) => return None,
        (Turn::NotBegun, Some(exit)) => {
            (Outcome::Incomplete, explained(FailureKind::Startup, exit + " before it began a turn"))
        }
        (Turn::Running, Some(exit)) => (Outcome::Incomplete, explained(FailureKind::Exit, exit + " before its result")),
        (Turn::NotBegun | Turn::Running, None) => {
            let how = if tally.counts.truncated { "inside a frame, without a result" } else { "without a result" };
            (Outcome::Incomplete, explained(FailureKind::NoResult, format!("the output of {agent} ended {how}")))
        }
    })
}

/// What the CLI printed outside its frames. Each part is labelled, because it may be a banner and not the cause.
fn last_words(tally: &Tally, stderr: &str) -> String {
    let plain = escapes::strip(stderr);
    let stderr = plain.as_deref().unwrap_or(stderr).trim();
    let start = (stderr.len().saturating_sub(MAX_MESSAGE_BYTES)..stderr.len()).find(|&at| stderr.is_char_boundary(at));
    let parts = [("stderr", &stderr[start.unwrap_or(0)..]), ("stdout", tally.noise_sample.trim())];
    parts.into_iter().filter(|(_, text)| !text.is_empty()).flat_map(|(name, text)| ["\n", name, ": ", text]).collect()
}
