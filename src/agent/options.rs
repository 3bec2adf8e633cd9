//! What a caller asks of an agent.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::value::RawValue;

use super::adapter::Adapter;
use super::isolation::{EnclosureOptions, IsolationOptions};
use super::limits::Budget;
use super::tools::{Function, McpServer};

/// What tools may do without asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Edit,
    Full,
}

impl Access {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Edit => "edit",
            Self::Full => "full",
        }
    }
}

/// How long the CLI is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    SingleRun,
    Session,
}

pub struct AgentOptions {
    pub agent: &'static dyn Adapter,
    pub binary: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub access: Access,
    pub resume: Option<String>,
    pub fork: bool,
    pub instructions: Option<String>,
    /// Absolute. From the launch on they are without links.
    pub directories: Vec<PathBuf>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    pub functions: Vec<Function>,
    /// The caller decides about what goes beyond `access`.
    pub asks_caller: bool,
    pub reports_background_turns: bool,
    pub budget: Budget,
    pub output_schema: Option<Box<RawValue>>,
    pub expand_prompt: bool,
    pub args: Vec<String>,
    pub background_wait: Duration,
    pub max_tool_calls: Option<u64>,
    pub max_line_bytes: usize,
    pub transcript_path: Option<PathBuf>,
    pub isolation: Option<IsolationOptions>,
}

impl AgentOptions {
    /// If the whole CLI runs within hostrun's sandbox.
    pub fn enclosure(&self) -> Option<&EnclosureOptions> {
        self.isolation.as_ref()?.enclosure.as_ref()
    }

    /// The CLI's own sandbox is the boundary.
    pub fn is_isolated_by_cli(&self) -> bool {
        self.isolation.is_some() && self.enclosure().is_none()
    }

    /// Whether the caller wants a say in an enclosed run's commands. Otherwise the sandbox alone keeps `access`.
    pub fn asks_within_enclosure(&self) -> bool {
        self.enclosure().is_some() && self.asks_caller && self.access != Access::Full
    }
}
