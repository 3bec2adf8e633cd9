//! Claude Code within hostrun's sandbox.

use std::path::Path;

use serde_json::{Value, json};

use crate::agent::isolation::Layout;

pub const PATHS: [(&str, &str); 2] = [("POST", "/v1/messages"), ("POST", "/v1/messages/count_tokens")];

pub const LAYOUT: Layout = Layout { folder: "projects", id_of, id_bytes: None, relatives: None };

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
