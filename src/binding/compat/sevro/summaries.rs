//! The synchronous readers. A flaw in the input comes back as text, for `lib/` to throw as sevro's own error.

use napi::Either;
use napi::bindgen_prelude::Uint8ArraySlice;
use napi_derive::napi;

use crate::compat::sevro::codex::ConcurrencyError;
use crate::compat::sevro::{claude, codex};

/// What `summarizeClaudeEvents` gives.
#[napi(object, use_nullable = true)]
pub struct ClaudeEventSummary {
    /// The stream is well formed, every result is a success, and the exit code is 0.
    pub complete: bool,
    pub final_message: Option<String>,
    /// Includes cache reads and writes.
    pub input_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
    pub cost_usd: Option<f64>,
    pub usage_complete: bool,
}

/// What `summarizeCodexEvents` gives.
#[napi(object, use_nullable = true)]
pub struct CodexEventSummary {
    pub thread_id: String,
    /// The turn completed, did not fail, and the exit code is 0.
    pub complete: bool,
    pub final_message: Option<String>,
    /// For the whole thread so far, as is `outputTokens`.
    pub input_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
    pub usage_complete: bool,
}

#[napi(catch_unwind)]
pub fn sevro_summarize_claude(
    stream: Either<String, Uint8ArraySlice>,
    exited_cleanly: bool,
) -> Either<ClaudeEventSummary, String> {
    or_message(claude::summarize(stream.as_ref(), exited_cleanly).map(|summary| ClaudeEventSummary {
        complete: summary.complete,
        final_message: summary.final_message,
        input_tokens: summary.tokens.map(|tokens| tokens.0),
        output_tokens: summary.tokens.map(|tokens| tokens.1),
        cost_usd: summary.cost_usd,
        usage_complete: summary.tokens.is_some(),
    }))
}

#[napi(catch_unwind)]
pub fn sevro_summarize_codex(
    stream: Either<String, Uint8ArraySlice>,
    exited_cleanly: bool,
) -> Either<CodexEventSummary, String> {
    or_message(codex::summarize(stream.as_ref(), exited_cleanly).map(|summary| {
        let (input_tokens, output_tokens) = summary.tokens.unzip();
        CodexEventSummary {
            thread_id: summary.thread_id,
            complete: summary.complete,
            final_message: summary.final_message,
            input_tokens,
            output_tokens,
            usage_complete: summary.complete && summary.tokens.is_some(),
        }
    }))
}

fn or_message<T>(result: Result<T, impl ToString>) -> Either<T, String> {
    result.map_or_else(|error| Either::B(error.to_string()), Either::A)
}

#[napi(catch_unwind)]
pub fn sevro_claude_belongs_to(stream: String, session_id: String) -> bool {
    claude::belongs_to(stream.as_bytes(), &session_id)
}

#[derive(Default)]
#[napi(object)]
pub struct SevroConcurrency {
    pub limit: Option<f64>,
    /// A message that the file's path completes.
    pub flaw: Option<String>,
    pub line: Option<f64>,
}

#[napi(catch_unwind)]
#[allow(clippy::cast_precision_loss, reason = "both numbers are safe integers")]
pub fn sevro_agent_concurrency(source: String) -> SevroConcurrency {
    let (flaw, line) = match codex::agent_concurrency(&source) {
        Ok(limit) => return SevroConcurrency { limit: limit.map(|limit| limit as f64), ..Default::default() },
        Err(ConcurrencyError::NotToml { line }) => ("Invalid Codex configuration:".to_owned(), Some(line as f64)),
        Err(ConcurrencyError::AgentsIsNoTable) => ("Expected an agents table in".to_owned(), None),
        Err(ConcurrencyError::LimitIsNoPositiveInteger(key)) => {
            (format!("Expected a positive integer for agents.{key} in"), None)
        }
    };
    SevroConcurrency { limit: None, flaw: Some(flaw), line }
}
