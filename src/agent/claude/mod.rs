//! Claude Code.

mod actions;
mod arguments;
pub mod control;
mod conventions;
mod enclosure;
mod frames;
mod functions;
mod handshake;
mod isolation;
pub mod login;
mod loosening;
mod messages;
mod meter;
mod protocol;
mod sandbox;
mod screening;
mod settings_check;
mod turn_settings;

use std::path::Path;

use uuid::Uuid;

pub use frames::log::record;
pub use frames::{Block, Message};
pub use sandbox::ClaudeSandbox;

use super::adapter::{Adapter, Plan, Planning, SavedForm};
use super::error::AgentError;
use super::isolation::IsolatedCli;
use super::options::Mode;
use crate::events::{EventKind, Reader};

/// A CLI that inherits these believes that it runs inside another Claude Code.
const NESTING_MARKERS: [&str; 2] = ["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"];

/// Some models get the tools for a plan only with this.
const PLAN_TOOLS: &str = "CLAUDE_CODE_ENABLE_TODO_TOOLS";

pub struct Claude;

impl Adapter for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn plan(&self, run: Planning) -> Result<Plan, AgentError> {
        let (options, wants_plan) = (run.options, run.may_want(&[EventKind::Plan]));
        let new_id = || (run.mode == Mode::Session || options.fork).then(|| Uuid::new_v4().to_string());
        let session_id = options.resume.clone().filter(|_| !options.fork).or_else(new_id);
        let args = arguments::build(&run, session_id.as_deref())?;
        let env = &mut run.settings.env;
        for marker in NESTING_MARKERS {
            env.remove(marker);
        }
        // The CLI then says when it has no work left, which a result alone does not tell.
        env.set("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
        let mut frames = frames::Frames::default();
        if wants_plan {
            if env.get(PLAN_TOOLS).is_none() {
                env.set(PLAN_TOOLS, "1");
            }
            options.resume.iter().filter(|_| !options.fork).for_each(|id| frames.plan.load(env, run.workspace, id));
        }
        let (protocol, reader) =
            (protocol::StreamJson::new(options, run.workspace)?, Reader::new(self.name(), Box::new(frames)));
        Ok(Plan { args, protocol: Box::new(protocol), reader, session_id })
    }

    fn isolated(&self) -> &'static dyn IsolatedCli {
        &isolation::IsolatedClaude
    }

    fn output_command(&self) -> Option<&'static str> {
        Some("claude --output-format stream-json")
    }

    fn recognize(&self, line: &str) -> Option<SavedForm> {
        let open: fn(Option<&Path>) -> Reader = |path| Reader::new(Self.name(), Box::new(frames::log::Log::new(path)));
        frames::log::is_record(line).then_some(SavedForm::Log(open)).or_else(|| frames::recognize(line))
    }

    fn saved_reader(&self) -> Reader {
        Reader::new(self.name(), Box::new(frames::Frames::default()))
    }
}
