//! opencode.

mod habits;
mod login;

use serde_json::json;

use super::habits::Habits;
use super::profile::{Profile, Start};
use crate::agent::error::AgentError;
use crate::agent::isolation::IsolatedCli;
use crate::events::{Failure, FailureKind};

pub struct Opencode;

impl Profile for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn command(&self) -> &'static str {
        "opencode acp"
    }

    fn introduces_itself_as(&self) -> Option<&'static str> {
        Some("OpenCode")
    }

    fn honours(&self) -> &'static [&'static str] {
        &["fork", "instructions"]
    }

    fn start(&self, start: &mut Start) -> Result<(), AgentError> {
        start.line.word("acp");
        start.has_directories = true;
        start.keep_loopback_direct();
        let mut config = json!({ "experimental": { "continue_loop_on_deny": true } });
        if start.must_ask() {
            config["default_agent"] = "hostrun".into();
            config["agent"] = json!({ "hostrun": { "mode": "primary", "permission": { "*": "ask", "task": "deny" } } });
        }
        if let Some(instructions) = &start.run.options.instructions {
            config["instructions"] = json!([start.run.write_file("instructions.md", instructions.as_bytes())?]);
        }
        if start.model.is_none() {
            start.check_model = Some(refuse_hosted);
        }
        let env = &mut start.run.settings.env;
        env.set("OPENCODE_CONFIG_CONTENT", config.to_string());
        // Its server would give the conversations, and a shell, to any local process.
        env.set("OPENCODE_SERVER_PASSWORD", uuid::Uuid::new_v4().simple().to_string());
        Ok(())
    }

    fn habits(&self) -> Box<dyn Habits> {
        Box::new(habits::OpencodeHabits::default())
    }

    fn mcp_prefix(&self, server: &str) -> Option<String> {
        Some(format!("{server}_"))
    }

    fn isolated(&self) -> &'static dyn IsolatedCli {
        &login::ENCLOSED
    }
}

/// Without a login it falls back on a free model of its makers'.
fn refuse_hosted(model: &str) -> Option<Failure> {
    let message = format!("opencode would send the prompt to {model} at opencode.ai: log in, or name that in `model`");
    model.starts_with("opencode/").then(|| Failure::new(FailureKind::Auth, message))
}
