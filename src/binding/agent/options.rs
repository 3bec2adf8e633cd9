//! The options of an agent. `lib/` has checked them.

use std::path::PathBuf;
use std::time::Duration;

use napi_derive::napi;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::isolation::NativeIsolationOptions;
use crate::agent::{self, Adapter, AgentOptions, Budget, registry};
use crate::binding::process::options::{count, duration};
use crate::binding::promise::Failure;
use crate::events::DEFAULT_MAX_LINE_BYTES;

const DEFAULT_BACKGROUND_WAIT_MS: f64 = 600_000.0;

/// A coding agent: Claude Code, Codex, Gemini CLI, opencode, Qwen Code, Copilot CLI, or any `binary` that speaks ACP.
#[napi(string_enum = "lowercase")]
#[derive(Clone, Copy)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Qwen,
    Copilot,
    Acp,
}

/// What tools may do without asking: look, also change files in `cwd`, or anything.
#[napi(string_enum = "lowercase")]
#[derive(Clone, Copy)]
pub enum Access {
    Read,
    Edit,
    Full,
}

#[napi(object, object_to_js = false)]
pub struct NativeAgentOptions {
    #[napi(ts_type = "Agent")]
    pub agent: String,
    pub binary: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub access: Option<Access>,
    pub resume: Option<String>,
    pub fork: Option<bool>,
    pub instructions: Option<String>,
    pub directories: Option<Vec<String>>,
    /// As JSON.
    pub mcp_servers: Option<String>,
    /// A JSON array, with each one's name, description and input schema.
    pub functions: Option<String>,
    pub asks_caller: bool,
    pub reports_background_turns: bool,
    pub max_tokens: Option<f64>,
    pub max_cost_usd: Option<f64>,
    /// As JSON.
    pub output_schema: Option<String>,
    pub expand_prompt: Option<bool>,
    pub args: Option<Vec<String>>,
    pub background_wait_ms: Option<f64>,
    pub max_tool_calls: Option<u32>,
    pub max_line_bytes: Option<f64>,
    pub transcript_path: Option<String>,
    pub isolation: Option<NativeIsolationOptions>,
}

/// Each value of `Agent`.
#[napi]
pub fn agent_names() -> Vec<&'static str> {
    registry::ADAPTERS.iter().map(|adapter| adapter.name()).collect()
}

/// Whether `isolation` alone can confine that agent's commands.
#[napi]
pub fn has_own_sandbox(agent: String) -> bool {
    registry::find(&agent).is_some_and(|adapter| adapter.isolated().own_sandbox().is_some())
}

pub fn adapter(name: &str) -> Result<&'static dyn Adapter, Failure> {
    registry::find(name).ok_or_else(|| Failure::internal("lib/ let an unknown agent pass"))
}

impl TryFrom<NativeAgentOptions> for AgentOptions {
    type Error = Failure;

    fn try_from(options: NativeAgentOptions) -> Result<Self, Failure> {
        let background_wait = duration(options.background_wait_ms.or(Some(DEFAULT_BACKGROUND_WAIT_MS)));
        Ok(Self {
            agent: adapter(&options.agent)?,
            binary: options.binary,
            model: options.model,
            effort: options.effort,
            access: match options.access {
                None | Some(Access::Read) => agent::Access::Read,
                Some(Access::Edit) => agent::Access::Edit,
                Some(Access::Full) => agent::Access::Full,
            },
            resume: options.resume,
            fork: options.fork.unwrap_or(false),
            instructions: options.instructions,
            directories: options.directories.into_iter().flatten().map(path_at_call).collect(),
            mcp_servers: from_json("mcpServers", options.mcp_servers)?,
            functions: from_json("tools", options.functions)?,
            asks_caller: options.asks_caller,
            reports_background_turns: options.reports_background_turns,
            budget: Budget {
                max_tokens: options.max_tokens.map(|tokens| count(tokens) as u64),
                max_cost_usd: options.max_cost_usd,
            },
            output_schema: raw_json(options.output_schema)?,
            expand_prompt: options.expand_prompt.unwrap_or(false),
            args: options.args.unwrap_or_default(),
            background_wait: background_wait.unwrap_or(Duration::MAX),
            max_tool_calls: options.max_tool_calls.map(u64::from),
            max_line_bytes: options.max_line_bytes.map_or(DEFAULT_MAX_LINE_BYTES, count),
            transcript_path: options.transcript_path.map(path_at_call),
            isolation: options.isolation.map(Into::into),
        })
    }
}

/// What `lib/` has checked can still be nested too deeply, or have half a character.
fn from_json<T: DeserializeOwned + Default>(option: &str, json: Option<String>) -> Result<T, Failure> {
    let refuse = |cause| Failure::new("INVALID_OPTION", format!("option `{option}` cannot be passed on: {cause}"));
    json.map_or_else(|| Ok(T::default()), |json| serde_json::from_str(&json).map_err(refuse))
}

pub fn raw_json(text: Option<String>) -> Result<Option<Box<RawValue>>, Failure> {
    text.map(RawValue::from_string).transpose().map_err(Failure::internal)
}

/// The file is opened on another thread, perhaps after a `process.chdir`.
pub fn path_at_call(path: String) -> PathBuf {
    let path = PathBuf::from(path);
    if path.is_absolute() { path } else { std::path::absolute(&path).unwrap_or(path) }
}
