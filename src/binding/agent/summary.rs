//! A summary as JavaScript sees it.
//!
//! It crosses as JSON text: that is written off the JavaScript thread, and `JSON.parse` builds objects several times
//! faster than one napi call for each field. napi only declares the types.

use napi_derive::napi;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::events::{self, CallDetails, CallEnd, CallKind, FailureKind, Outcome, Summary, ToolStatus, Usage};

/// What an agent's run came to.
#[napi(object, use_nullable = true, object_from_js = false, object_to_js = false)]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentSummary {
    #[napi(ts_type = "Agent")]
    pub agent: &'static str,
    /// `incomplete` means that the last turn has no terminal frame, or that a limit cut it short.
    #[napi(ts_type = "'completed' | 'failed' | 'incomplete'")]
    pub outcome: Outcome,
    /// `null` only when the outcome is `completed`.
    pub failure: Option<AgentFailure>,
    /// The conversation's id, for `resume`.
    pub session_id: Option<String>,
    /// The agent's answer, or the last thing that it said before a failure.
    pub final_message: Option<String>,
    /// The answer as a value, when `outputSchema` was given. Otherwise `null`.
    #[napi(ts_type = "unknown")]
    pub structured_output: Option<Box<RawValue>>,
    /// The conversation's total so far, resumed turns included, as the CLI last reported it.
    pub usage: Option<AgentUsage>,
    /// The models that answered in this run or turn, subagents' too, as far as the CLI tells.
    pub models: Vec<String>,
    /// The first 10,000 calls, in order.
    pub tool_calls: Vec<ToolCall>,
    /// The first 100 retries and warnings, and a count of whatever a list left out.
    pub warnings: Vec<String>,
    pub stream: StreamCounts,
}

/// Why a run did not complete.
#[napi(object, object_from_js = false, object_to_js = false)]
#[derive(Serialize)]
pub struct AgentFailure {
    #[napi(
        ts_type = "'auth' | 'rate_limit' | 'api' | 'budget' | 'max_turns' | 'max_tool_calls' | 'output_schema' | 'interrupted' | 'timeout' | 'idle' | 'memory' | 'processes' | 'aborted' | 'startup' | 'no_result' | 'exit' | 'hook' | 'denied' | 'other'"
    )]
    pub kind: FailureKind,
    pub message: String,
}

/// Tokens and cost, counted alike for all agents.
#[napi(object, use_nullable = true, object_from_js = false, object_to_js = false)]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentUsage {
    /// Includes cache reads and writes.
    #[napi(ts_type = "number")]
    pub input_tokens: u64,
    #[napi(ts_type = "number")]
    pub cached_input_tokens: u64,
    #[napi(ts_type = "number")]
    pub cache_write_tokens: u64,
    #[napi(ts_type = "number")]
    pub output_tokens: u64,
    /// Codex reports no cost.
    pub cost_usd: Option<f64>,
}

/// One call of a tool, under the CLI's own name for it.
#[napi(object, use_nullable = true, object_from_js = false, object_to_js = false)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// The call that started the subagent which made this one.
    pub parent_id: Option<String>,
    #[napi(ts_type = "'completed' | 'failed' | 'denied' | 'unfinished'")]
    pub status: ToolStatus,
    /// What the call does, in the same words for every agent.
    #[napi(ts_type = "'read' | 'edit' | 'execute' | 'search' | 'fetch' | 'subagent' | 'other'")]
    pub kind: CallKind,
    /// As the model wrote it, without the CLI's shell wrapper.
    pub command: Option<String>,
    /// What it reads, searches or changes. They are absolute wherever the folder is known.
    pub paths: Vec<String>,
    /// A command's, where the CLI tells it.
    pub exit_code: Option<i32>,
    /// How long it ran, without any wait for permission, where the CLI tells it.
    #[napi(ts_type = "number")]
    pub duration_ms: Option<u64>,
}

/// As a row, which `parseSummary` makes an object again. The keys of thousands of calls would double the text.
impl Serialize for ToolCall {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { id, name, parent_id, status, kind, command, paths, exit_code, duration_ms } = self;
        (id, name, parent_id, status, kind, command, paths, exit_code, duration_ms).serialize(serializer)
    }
}

/// What the CLI's output held.
#[napi(object, object_from_js = false, object_to_js = false)]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StreamCounts {
    /// Frames, known or not.
    #[napi(ts_type = "number")]
    pub events: u64,
    /// Frames of a type that this version does not know.
    #[napi(ts_type = "number")]
    pub unknown_events: u64,
    /// Lines that are not frames, such as banners.
    #[napi(ts_type = "number")]
    pub noise_lines: u64,
    /// Lines that were skipped for their length.
    #[napi(ts_type = "number")]
    pub oversized_lines: u64,
    /// The output ended inside a frame.
    pub truncated: bool,
}

impl From<Summary> for AgentSummary {
    fn from(summary: Summary) -> Self {
        let events::StreamCounts { events, unknown_events, noise_lines, oversized_lines, truncated } = summary.stream;
        Self {
            agent: summary.agent,
            outcome: summary.outcome,
            failure: summary.failure.map(|events::Failure { kind, message }| AgentFailure { kind, message }),
            session_id: summary.session_id,
            final_message: summary.final_message,
            structured_output: summary.structured_output,
            usage: summary.usage.map(AgentUsage::from),
            models: summary.models,
            tool_calls: summary.tool_calls.into_iter().map(ToolCall::from).collect(),
            warnings: summary.warnings,
            stream: StreamCounts { events, unknown_events, noise_lines, oversized_lines, truncated },
        }
    }
}

impl From<events::ToolCall> for ToolCall {
    fn from(events::ToolCall { id, name, parent_id, details, end }: events::ToolCall) -> Self {
        let (CallDetails { kind, command, paths }, CallEnd { status, exit_code, duration_ms }) = (details, end);
        Self { id, name, parent_id, status, kind, command, paths, exit_code, duration_ms }
    }
}

impl From<Usage> for AgentUsage {
    fn from(Usage { input_tokens, cached_input_tokens, cache_write_tokens, output_tokens, cost_usd }: Usage) -> Self {
        Self { input_tokens, cached_input_tokens, cache_write_tokens, output_tokens, cost_usd }
    }
}
