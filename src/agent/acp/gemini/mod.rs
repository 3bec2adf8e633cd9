//! Gemini CLI.

mod habits;
mod login;

use super::habits::Habits;
use super::profile::{Profile, Start};
use crate::agent::error::AgentError;
use crate::agent::isolation::IsolatedCli;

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
        &[]
    }

    fn start(&self, start: &mut Start) -> Result<(), AgentError> {
        start.line.switch("the protocol", "--acp");
        start.line.flag("`access`", "--approval-mode", "default");
        start.line.reserve("`access`", &["--yolo", "-y"]);
        start.pass_as_flags("--model", "--include-directories");
        if start.must_ask() {
            let policy = start.run.write_file("policy.toml", include_bytes!("ask.toml"))?;
            start.line.flag("`access`", "--admin-policy", &policy);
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
        &login::ENCLOSED
    }
}
