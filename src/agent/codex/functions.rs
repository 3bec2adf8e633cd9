//! Which of the caller's functions Codex can be given.

use serde_json::{Value, json};

use crate::agent::error::AgentError;
use crate::agent::tools::Function;

/// Codex's own tools, with any of its models. Each would win over a function of its name, silently.
const BUILT_IN: [&str; 33] = [
    "apply_patch",
    "close_agent",
    "container_exec",
    "exec",
    "exec_command",
    "followup_task",
    "image_generation",
    "interrupt_agent",
    "list_agent_models",
    "list_agents",
    "list_mcp_resource_templates",
    "list_mcp_resources",
    "local_shell",
    "read_mcp_resource",
    "request_permissions",
    "request_plugin_install",
    "request_user_input",
    "request_user_input_async",
    "resume_agent",
    "send_input",
    "send_message_to_user_async",
    "shell",
    "shell_command",
    "spawn_agent",
    "spawn_agents_on_csv",
    "test_sync_tool",
    "tool_search",
    "update_plan",
    "view_image",
    "wait",
    "wait_agent",
    "web_search",
    "write_stdin",
];

pub fn declarations(functions: &[Function]) -> Result<Value, AgentError> {
    let declare = |Function { name, description, input_schema }: &Function| {
        if BUILT_IN.contains(&name.as_str()) || name == "mcp" || name.starts_with("mcp__") {
            return Err(AgentError::BadTool { name: name.clone(), cause: "codex has a tool of its own by that name" });
        }
        Ok(json!({ "type": "function", "name": name, "description": description, "inputSchema": input_schema }))
    };
    functions.iter().map(declare).collect()
}

/// A thread keeps the list that it began with, and ignores a new one.
pub fn check_kept(functions: &[Function], kept: &[Function]) -> Result<(), AgentError> {
    let cause = "a codex conversation keeps the tools that it began with, and that one is new or has changed";
    match functions.iter().find(|function| !kept.contains(function)) {
        Some(function) => Err(AgentError::BadTool { name: function.name.clone(), cause }),
        None => Ok(()),
    }
}
