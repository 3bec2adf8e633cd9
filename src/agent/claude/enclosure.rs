//! Claude Code within hostrun's sandbox.

use std::path::Path;

use serde_json::{Value, json};

use super::loosening::any_element;
use crate::agent::isolation::{HostedTools, Layout};
use crate::json::Json;

pub const PATHS: [(&str, &str); 2] = [("POST", "/v1/messages"), ("POST", "/v1/messages/count_tokens")];

pub const LAYOUT: Layout = Layout { folder: "projects", id_of, relatives: None };

pub const HOSTED_TOOLS: HostedTools =
    HostedTools { containers: &["tools", "tool", "system", "messages", "content", "source"], is_hosted };

/// The starts of the types of tool that the client runs, or that reach nothing.
const OWN_TOOLS: [&str; 7] = ["custom", "advisor_", "bash_", "computer_", "memory_", "text_editor_", "tool_search_"];

pub fn settings() -> Value {
    json!({
        "disableAllHooks": true,
        "disableClaudeAiConnectors": true,
        "autoMemoryEnabled": false,
        "sandbox": { "enabled": false },
        "permissions": { "ask": ["*"] },
    })
}

/// `<project>/<id>.jsonl`, and its subagents and long outputs in `<project>/<id>/`.
fn id_of(path: &Path) -> Option<&str> {
    let name = path.iter().nth(1)?.to_str()?;
    Some(name.strip_suffix(".jsonl").unwrap_or(name)).filter(|id| uuid::Uuid::try_parse(id).is_ok())
}

fn is_hosted(container: &str, name: &str, value: Json) -> bool {
    match (container, name) {
        ("", "mcp_servers") => !value.is_array() || any_element(value, |_| true),
        ("tools", "type") => !value.text().is_some_and(|kind| OWN_TOOLS.iter().any(|own| kind.starts_with(own))),
        // The API would fetch it.
        ("source", "url") => true,
        _ => false,
    }
}
