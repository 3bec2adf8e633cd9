//! How one agent is started.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::habits::Habits;
use super::ledger::Ledger;
use crate::agent::adapter::Planning;
use crate::agent::arguments::Arguments;
use crate::agent::error::AgentError;
use crate::agent::gate::Gate;
use crate::agent::isolation::IsolatedCli;
use crate::agent::mcp;
use crate::agent::options::{Access, AgentOptions};
use crate::agent::tools::McpServer;
use crate::os;

pub trait Profile: Sync {
    fn name(&self) -> &'static str;

    /// The `agentInfo.name` of its first frame.
    fn introduces_itself_as(&self) -> Option<&'static str>;

    /// The options of [`OPTIONAL`] that it honours. The others are refused by name.
    fn honours(&self) -> &'static [&'static str];

    /// Sets its arguments and variables. If [`Start::must_ask`], it has to ask whatever the user's settings allow.
    fn start(&self, start: &mut Start) -> Result<(), AgentError>;

    fn habits(&self) -> Box<dyn Habits>;

    /// What stands before the name of each tool of an MCP server.
    fn mcp_prefix(&self, _server: &str) -> Option<String> {
        None
    }

    fn isolated(&self) -> &'static dyn IsolatedCli;
}

struct Optional {
    name: &'static str,
    is_given: fn(&AgentOptions) -> bool,
    /// What is true of an agent that cannot honour it.
    lack: &'static str,
}

const OPTIONAL: [Optional; 6] = [
    Optional { name: "effort", is_given: |it| it.effort.is_some(), lack: "has no setting for it" },
    Optional { name: "fork", is_given: |it| it.fork, lack: "cannot copy a conversation" },
    Optional {
        name: "instructions",
        is_given: |it| it.instructions.is_some(),
        lack: "cannot add to its system prompt",
    },
    Optional { name: "maxCostUsd", is_given: |it| it.budget.max_cost_usd.is_some(), lack: "reports no cost" },
    Optional {
        name: "maxTokens",
        is_given: |it| it.budget.max_tokens.is_some(),
        lack: "does not report what it uses while a turn runs",
    },
    Optional { name: "outputSchema", is_given: |it| it.output_schema.is_some(), lack: "cannot be held to a schema" },
];

pub fn lacking(agent: &str, option: &str, lack: &str) -> AgentError {
    AgentError::Unsupported(format!("option `{option}` cannot be used: {agent} {lack}"))
}

/// The option that an entry of [`Start::servers`] comes from.
pub fn option_of_server(name: &str) -> &'static str {
    if name == mcp::SERVER { "tools" } else { "mcpServers" }
}

fn is_split(path: &Path) -> bool {
    let text = path.to_string_lossy();
    text.contains(',') || text.trim() != text
}

/// A run that is about to start, for a profile to fill in.
pub struct Start<'a> {
    pub profile: &'static dyn Profile,
    pub run: Planning<'a>,
    pub gate: Gate,
    pub line: Arguments,
    /// The caller's, and the one for its functions. Those that the profile leaves here are named in the handshake.
    pub servers: BTreeMap<String, McpServer>,
    /// The caller's. If the profile leaves it here, it is chosen in the handshake.
    pub model: Option<String>,
    /// The model that it starts with, for an agent that may not name it.
    pub first_model: Option<String>,
    /// The profile has seen to `directories`. Otherwise they are named in the handshake.
    pub has_directories: bool,
    /// The agent has been told to run the tools of `servers` unasked, so none is allowed for its name.
    pub has_granted_servers: bool,
    /// The ids and values of the agent's own options, which are set once the conversation is open.
    pub choices: Vec<(&'static str, &'static str)>,
    pub ledger: Option<Box<dyn Ledger>>,
    pub warnings: Vec<String>,
}

impl<'a> Start<'a> {
    pub fn new(profile: &'static dyn Profile, run: Planning<'a>) -> Result<Self, AgentError> {
        let options = run.options;
        if let Some(option) = OPTIONAL.iter().find(|it| (it.is_given)(options) && !profile.honours().contains(&it.name))
        {
            return Err(lacking(profile.name(), option.name, option.lack));
        }
        // Its shell tool and its administrator's settings are others there, and no profile has been tried on them.
        if cfg!(windows) && options.access != Access::Full {
            return Err(AgentError::access_on_windows(profile.name(), options.access, "'full'"));
        }
        Ok(Self {
            profile,
            gate: Gate::new(options, run.workspace),
            run,
            line: Arguments::default(),
            servers: options.mcp_servers.clone(),
            model: options.model.clone(),
            first_model: None,
            has_directories: false,
            has_granted_servers: false,
            choices: Vec::new(),
            ledger: None,
            warnings: Vec::new(),
        })
    }

    /// Otherwise all that it asks is allowed, and its own rules can stay as they are.
    pub fn must_ask(&self) -> bool {
        self.gate.access != Access::Full
    }

    /// Passes `model` and `directories` on with these flags.
    pub fn pass_as_flags(&mut self, model: &str, directory: &str) {
        if let Some(name) = self.model.take() {
            self.line.flag("`model`", model, &name);
        }
        for path in &self.run.options.directories {
            self.line.word(&format!("{directory}={}", path.display()));
        }
        self.has_directories = true;
    }

    /// The same for an agent that splits a flag's value at commas and trims the parts. It gets a link to such a path.
    pub fn pass_as_list_flags(&mut self, model: &str, directory: &str) -> Result<(), AgentError> {
        if let Some(name) = self.model.take() {
            self.line.flag("`model`", model, &name);
        }
        for (index, path) in self.run.options.directories.iter().enumerate() {
            let mut given = path.clone();
            if is_split(path) {
                given = self.unsplit_scratch()?.join(format!("directory-{index}"));
                let failed = |source| AgentError::File { action: "link to", path: path.clone(), source };
                os::symlink(path, &given).map_err(failed)?;
            }
            self.line.word(&format!("{directory}={}", given.display()));
        }
        self.has_directories = true;
        Ok(())
    }

    /// The run's private folder, if its path can stand in such a list.
    pub fn unsplit_scratch(&mut self) -> Result<PathBuf, AgentError> {
        let refusal = || lacking(self.profile.name(), "env", "cannot be given a file in a TMPDIR that has a comma");
        Some(self.run.scratch()?).filter(|folder| !is_split(folder)).ok_or_else(refusal)
    }

    /// A tool is known by its name alone, so those of the agent's `own_servers` must not begin as the caller's do.
    pub fn check_namesakes<'n>(&self, own_servers: impl Iterator<Item = &'n String>) -> Result<(), AgentError> {
        let prefix = |server: &str| {
            let written = self.profile.mcp_prefix(server).unwrap_or_default();
            written.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_")
        };
        for other in own_servers.filter(|name| self.must_ask() && !self.servers.contains_key(*name)) {
            if let Some(name) = self.servers.keys().find(|name| prefix(other).starts_with(&prefix(name))) {
                let lack = format!("has a server {other}, whose tools could not be told from those of {name}");
                return Err(lacking(self.profile.name(), option_of_server(name), &lack));
            }
        }
        Ok(())
    }

    /// An agent sends even its requests for loopback to a proxy, unless it is told not to.
    pub fn keep_loopback_direct(&mut self) {
        let env = &mut self.run.settings.env;
        let listed = env.get("no_proxy").or(env.get("NO_PROXY")).unwrap_or_default().to_string_lossy().into_owned();
        if listed != "*" && !listed.split(',').any(|host| host.trim() == "127.0.0.1") {
            let list = if listed.is_empty() { "127.0.0.1".to_owned() } else { format!("{listed},127.0.0.1") };
            env.set("NO_PROXY", &list);
            env.set("no_proxy", &list);
        }
    }
}
