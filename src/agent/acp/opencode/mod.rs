//! opencode.

mod habits;
pub(super) mod login;

mod plugin;

use super::habits::Habits;
use super::profile::{Profile, Start};
use crate::agent::error::AgentError;
use crate::agent::isolation::IsolatedCli;

pub struct Opencode;

impl Profile for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn introduces_itself_as(&self) -> Option<&'static str> {
        Some("OpenCode")
    }

    fn honours(&self) -> &'static [&'static str] {
        &["fork", "instructions", "maxTokens"]
    }

    fn start(&self, start: &mut Start) -> Result<(), AgentError> {
        start.line.word("acp");
        start.line.flag("its server", "--hostname", "127.0.0.1");
        start.line.reserve("its server", &["--mdns", "--cors"]);
        start.line.reserve("`cwd`", &["--cwd"]);
        start.line.reserve("its plugin", &["--pure"]);
        start.has_directories = true;
        start.keep_loopback_direct();
        plugin::install(start)?;
        let env = &mut start.run.settings.env;
        // Nobody could answer it.
        env.remove("OPENCODE_ENABLE_QUESTION_TOOL");
        // Its server would give the conversations, and a shell, to any local process.
        env.set(plugin::PASSWORD, uuid::Uuid::new_v4().simple().to_string());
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
