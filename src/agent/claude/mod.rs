//! Claude Code.

mod actions;
mod arguments;
pub mod control;
mod conventions;
mod frames;
mod isolation;
pub mod login;
mod loosening;
mod protocol;
mod sandbox;
mod settings_check;

use uuid::Uuid;

pub use sandbox::ClaudeSandbox;
use settings_check::SettingsCheck;

use super::adapter::{Adapter, Plan, Planning, SavedForm};
use super::error::AgentError;
use super::isolation::IsolatedCli;
use super::options::Mode;
use crate::events::Reader;

/// A CLI that inherits these believes that it runs inside another Claude Code.
const NESTING_MARKERS: [&str; 2] = ["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"];

pub struct Claude;

impl Adapter for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn plan(&self, Planning { options, mode, settings, folders, .. }: Planning) -> Result<Plan, AgentError> {
        for marker in NESTING_MARKERS {
            settings.env.remove(marker);
        }
        // The CLI then says when it has no work left, which a result alone does not tell.
        settings.env.set("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
        let session_id = options.resume.clone().or_else(|| (mode == Mode::Session).then(|| Uuid::new_v4().to_string()));
        Ok(Plan {
            args: arguments::build(options, mode, session_id.as_deref(), folders.isolation.as_ref())?,
            protocol: Box::new(protocol::StreamJson::new(options.expand_prompt, SettingsCheck::new(options, mode))),
            reader: self.saved_reader(),
            session_id,
        })
    }

    fn isolated(&self) -> &'static dyn IsolatedCli {
        &isolation::IsolatedClaude
    }

    fn output_command(&self) -> &'static str {
        "claude --output-format stream-json"
    }

    fn recognize(&self, line: &str) -> Option<SavedForm> {
        frames::recognize(line)
    }

    fn saved_reader(&self) -> Reader {
        Reader::new(self.name(), Box::new(frames::Frames::default()))
    }
}
