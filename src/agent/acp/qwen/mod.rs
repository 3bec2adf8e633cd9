//! Qwen Code.

mod habits;
pub(super) mod ledger;
pub(super) mod login;
mod settings;

use super::habits::Habits;
use serde_json::{Value, json};
use settings::Settings;

use super::profile::{Profile, Start, lacking};
use crate::agent::error::AgentError;
use crate::agent::isolation::IsolatedCli;
use crate::agent::tools::McpServer;

/// It takes them only as an argument, and Linux allows one 128 KiB.
const MAX_INSTRUCTION_BYTES: usize = 120 * 1024;
/// The longest that Node's timers can wait.
const PATIENCE_MS: i32 = i32::MAX;
/// It would give a server over HTTP five seconds, which its own start can use up on a busy machine.
const SERVER_START_MS: u32 = 30_000;

pub struct Qwen;

impl Profile for Qwen {
    fn name(&self) -> &'static str {
        "qwen"
    }

    fn introduces_itself_as(&self) -> Option<&'static str> {
        Some("qwen-code")
    }

    fn honours(&self) -> &'static [&'static str] {
        &["instructions", "maxTokens"]
    }

    fn start(&self, start: &mut Start) -> Result<(), AgentError> {
        start.line.switch("the protocol", "--acp");
        start.line.flag("`access`", "--approval-mode", "default");
        start.line.reserve("`access`", &["--approvalMode", "--yolo", "-y"]);
        start.line.reserve("`model`", if start.model.is_some() { &["-m"] } else { &[] });
        start.pass_as_list_flags("--model", "--include-directories")?;
        if let Some(instructions) = &start.run.options.instructions {
            if instructions.len() > MAX_INSTRUCTION_BYTES {
                return Err(lacking("qwen", "instructions", &format!("takes at most {MAX_INSTRUCTION_BYTES} bytes")));
            }
            start.line.flag("`instructions`", "--append-system-prompt", instructions);
        }
        let settings = Settings::read(&start.run)?;
        start.check_namesakes(settings.servers())?;
        declare_servers(start)?;
        if start.must_ask() {
            settings.make_it_ask(start)?;
        }
        start.ledger = Some(Box::new(ledger::Chat::new(settings.projects)));
        Ok(())
    }

    fn habits(&self) -> Box<dyn Habits> {
        Box::new(habits::QwenHabits::default())
    }

    fn mcp_prefix(&self, server: &str) -> Option<String> {
        Some(format!("mcp__{server}__"))
    }

    fn isolated(&self) -> &'static dyn IsolatedCli {
        &login::ENCLOSED
    }
}

/// The tools of a server that is named in the handshake would be hidden behind a search, and cut off after minutes.
fn declare_servers(start: &mut Start) -> Result<(), AgentError> {
    if start.servers.is_empty() {
        return Ok(());
    }
    let servers = std::mem::take(&mut start.servers).into_iter().map(|(name, server)| {
        let mut entry = match server {
            McpServer::Stdio { command, args, env } => json!({ "command": command, "args": args, "env": env }),
            McpServer::Http { url, headers } => json!({ "httpUrl": url, "headers": headers }),
        };
        (entry["alwaysLoadTools"], entry["timeout"]) = (true.into(), PATIENCE_MS.into());
        entry["discoveryTimeoutMs"] = SERVER_START_MS.into();
        (name, entry)
    });
    let config = json!({ "mcpServers": servers.collect::<Value>() });
    let path = start.run.write_file("mcp.json", config.to_string().as_bytes())?;
    start.line.flag("`tools` and `mcpServers`", "--mcp-config", &path);
    start.line.reserve("`tools` and `mcpServers`", &["--mcpConfig"]);
    start.run.settings.env.set("QWEN_CODE_MCP_TOOL_IDLE_TIMEOUT_MS", "0");
    // Otherwise its first request can go out before it has the servers' tools.
    start.run.settings.env.set("QWEN_CODE_LEGACY_MCP_BLOCKING", "1");
    Ok(())
}
