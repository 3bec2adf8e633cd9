//! Qwen Code.

mod habits;
mod login;

use super::habits::Habits;
use super::profile::{Profile, Start};
use crate::agent::error::AgentError;
use crate::agent::isolation::IsolatedCli;

pub struct Qwen;

impl Profile for Qwen {
    fn name(&self) -> &'static str {
        "qwen"
    }

    fn command(&self) -> &'static str {
        "qwen --acp"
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
        start.line.reserve("`access`", &["--yolo", "-y"]);
        start.pass_as_flags("--model", "--include-directories");
        if let Some(instructions) = &start.run.options.instructions {
            start.line.flag("`instructions`", "--append-system-prompt", instructions);
        }
        if start.must_ask() {
            let settings = br#"{"permissions":{"ask":["Bash","Edit","Write","WebFetch","Agent","mcp__*"]}}"#;
            let path = start.run.write_file("settings.json", settings)?;
            start.run.settings.env.set("QWEN_CODE_SYSTEM_SETTINGS_PATH", path);
        }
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
