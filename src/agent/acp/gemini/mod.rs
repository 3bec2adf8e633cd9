//! Gemini CLI.

mod habits;
mod ledger;
mod policy;
mod settings;

use super::habits::Habits;
use super::profile::{Profile, Start, lacking, option_of_server};
use crate::agent::error::AgentError;
use crate::agent::isolation::IsolatedCli;
use crate::agent::tools::McpServer;
use settings::Settings;

const MAX_TOOL_NAME_BYTES: usize = 63;

pub struct Gemini;

impl Profile for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn command(&self) -> &'static str {
        "gemini --acp"
    }

    fn introduces_itself_as(&self) -> Option<&'static str> {
        Some("gemini-cli")
    }

    fn honours(&self) -> &'static [&'static str] {
        &["maxTokens"]
    }

    fn start(&self, start: &mut Start) -> Result<(), AgentError> {
        start.line.switch("the protocol", "--acp");
        start.line.flag("`access`", "--approval-mode", "default");
        start.line.reserve("`access`", &["--approvalMode", "--yolo", "-y", "--policy"]);
        start.line.reserve("`access`", &["--admin-policy", "--adminPolicy", "--allowed-tools", "--allowedTools"]);
        start.line.reserve("`model`", if start.model.is_some() { &["-m"] } else { &[] });
        start.line.reserve("`resume`", &["--resume", "-r"]);
        start.pass_as_list_flags("--model", "--include-directories")?;
        let settings = Settings::read(&start.run)?;
        check_servers(start, &settings)?;
        policy::impose(start, &settings)?;
        start.ledger = Some(Box::new(ledger::Chats::new(settings.folder.join("tmp"))));
        // It would put a variable's value in place of each `$NAME`.
        for McpServer::Stdio { env: values, .. } | McpServer::Http { headers: values, .. } in start.servers.values_mut()
        {
            values.values_mut().for_each(|value| *value = value.replace('$', r"\$"));
        }
        Ok(())
    }

    fn habits(&self) -> Box<dyn Habits> {
        Box::new(habits::GeminiHabits::default())
    }

    fn mcp_prefix(&self, server: &str) -> Option<String> {
        Some(format!("mcp_{server}_"))
    }

    fn isolated(&self) -> &'static dyn IsolatedCli {
        &super::isolation::NotIsolated
    }
}

/// Refuses the servers that it would leave out without a word.
fn check_servers(start: &Start, settings: &Settings) -> Result<(), AgentError> {
    for name in start.servers.keys() {
        let lack = if !settings.is_trusted {
            "starts no MCP server in a folder that it does not trust. Trust the folder in gemini, or set \
             GEMINI_CLI_TRUST_WORKSPACE=true in `env`. Either lets the project's own hooks and servers run"
                .to_owned()
        } else if settings.blocks_server(name) {
            format!("is kept from starting the server {name} by its settings mcp.allowed or mcp.excluded")
        } else {
            continue;
        };
        return Err(lacking("gemini", option_of_server(name), &lack));
    }
    start.check_tool_names(MAX_TOOL_NAME_BYTES, settings.servers().map(|(name, _)| name))
}
