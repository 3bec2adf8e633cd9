//! MCP servers. In the handshake, Copilot drops those on stdio, and takes no timeout for the others.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::agent::acp::profile::Start;
use crate::agent::error::AgentError;
use crate::agent::mcp;
use crate::agent::tools::McpServer;

/// To allow a server of such a name would be to allow Copilot's own tools of that kind.
const KINDS: [&str; 6] = ["custom-tool", "mcp", "read", "shell", "url", "write"];

/// Copilot expands variables in the file, once, and has no escape. This one holds a dollar sign.
const DOLLAR: &str = "HOSTRUN_DOLLAR";

pub fn declare(start: &mut Start) -> Result<(), AgentError> {
    // The model can choose a call's title, which is all that a request would tell of the tool.
    start.has_granted_servers = true;
    let mut declared = BTreeMap::new();
    for (name, server) in std::mem::take(&mut start.servers) {
        if KINDS.contains(&name.to_ascii_lowercase().as_str()) {
            let cause = "copilot has that name for tools of its own";
            return Err(AgentError::Unsupported(format!("option `mcpServers` cannot have {name}: {cause}")));
        }
        start.line.word(&format!("--allow-tool={name}"));
        let mut entry = describe(&server);
        if name == mcp::SERVER {
            entry["timeout"] = i32::MAX.into();
        }
        declared.insert(name, entry);
    }
    if !declared.is_empty() {
        let path = start.run.write_file("mcp.json", json!({ "mcpServers": declared }).to_string().as_bytes())?;
        start.line.word(&format!("--additional-mcp-config=@{path}"));
        start.run.settings.env.set(DOLLAR, "$");
    }
    Ok(())
}

fn describe(server: &McpServer) -> Value {
    let literal = |text: &String| text.replace('$', &format!("${{{DOLLAR}}}"));
    let (McpServer::Stdio { env: values, .. } | McpServer::Http { headers: values, .. }) = server;
    let values: BTreeMap<_, _> = values.iter().map(|(name, value)| (name, literal(value))).collect();
    match server {
        McpServer::Stdio { command, args, .. } => {
            let args: Vec<_> = args.iter().map(literal).collect();
            json!({ "type": "stdio", "command": literal(command), "args": args, "env": values, "tools": ["*"] })
        }
        McpServer::Http { url, .. } => {
            json!({ "type": "http", "url": literal(url), "headers": values, "tools": ["*"] })
        }
    }
}
