//! Copilot CLI.

mod habits;
mod login;

use super::habits::Habits;
use super::profile::{Profile, Start};
use crate::agent::error::AgentError;
use crate::agent::isolation::IsolatedCli;

pub struct Copilot;

impl Profile for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn command(&self) -> &'static str {
        "copilot --acp"
    }

    fn introduces_itself_as(&self) -> Option<&'static str> {
        Some("Copilot")
    }

    fn honours(&self) -> &'static [&'static str] {
        &["effort"]
    }

    fn start(&self, start: &mut Start) -> Result<(), AgentError> {
        start.line.switch("the protocol", "--acp");
        start.pass_as_flags("--model", "--add-dir");
        if let Some(effort) = &start.run.options.effort {
            start.line.flag("`effort`", "--reasoning-effort", effort);
        }
        if start.must_ask() {
            start.run.settings.env.remove("COPILOT_ALLOW_ALL");
        }
        Ok(())
    }

    fn habits(&self) -> Box<dyn Habits> {
        Box::new(habits::CopilotHabits::default())
    }

    fn mcp_prefix(&self, server: &str) -> Option<String> {
        Some(format!("{server}-"))
    }

    fn isolated(&self) -> &'static dyn IsolatedCli {
        &login::ENCLOSED
    }
}
