//! Any other agent. Nothing is known of it but what the protocol says.

use super::habits::Habits;
use super::profile::{Profile, Start};
use crate::agent::error::AgentError;
use crate::agent::isolation::IsolatedCli;
use crate::agent::options::Access;

pub struct Generic;

impl Habits for Generic {}

impl Profile for Generic {
    fn name(&self) -> &'static str {
        "acp"
    }

    fn command(&self) -> &'static str {
        "an ACP agent"
    }

    fn introduces_itself_as(&self) -> Option<&'static str> {
        None
    }

    /// The handshake tells whether this one can.
    fn honours(&self) -> &'static [&'static str] {
        &["fork"]
    }

    fn start(&self, start: &mut Start) -> Result<(), AgentError> {
        let options = start.run.options;
        if options.binary.is_none() {
            return Err(AgentError::InvalidOption("the agent 'acp' needs option `binary`, the program to run"));
        }
        if options.access != Access::Full && options.enclosure().is_none() {
            return Err(AgentError::Unsupported(format!(
                "`access` '{}' cannot be kept: an unknown agent cannot be made to ask. Add `sandbox`, or use 'full'",
                options.access.name()
            )));
        }
        Ok(())
    }

    fn habits(&self) -> Box<dyn Habits> {
        Box::new(Self)
    }

    fn isolated(&self) -> &'static dyn IsolatedCli {
        &super::isolation::NotIsolated
    }
}
