//! Any other agent. Nothing is known of it but what the protocol says.

use super::habits::Habits;
use super::isolation::{Enclosed, NO_CONVENTIONS};
use super::profile::{Profile, Start};
use crate::agent::error::AgentError;
use crate::agent::isolation::{Inside, IsolatedCli, Outside, Variables};
use crate::agent::options::Access;

const SCRIPT_ENDINGS: [&str; 9] = [".cjs", ".cts", ".jar", ".js", ".mjs", ".mts", ".py", ".sh", ".ts"];
const KEY_ENDINGS: [&str; 4] = ["_KEY", "_PASSWORD", "_SECRET", "_TOKEN"];

static ENCLOSED: Enclosed = Enclosed {
    conventions: NO_CONVENTIONS,
    store: None,
    moving_variables: &[],
    place_of_key: Some("its key in isolation.env"),
    move_inside: |inside, _| Ok(move_inside(inside)),
};

pub struct Generic;

impl Habits for Generic {}

impl Profile for Generic {
    fn name(&self) -> &'static str {
        "acp"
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
        &ENCLOSED
    }
}

/// Its API is unknown, so it has its key and asks through `sandbox.network`.
fn move_inside(Inside { search, .. }: Inside) -> Outside {
    let script =
        search.args.iter().find(|arg| !arg.starts_with('-') && SCRIPT_ENDINGS.iter().any(|end| arg.ends_with(end)));
    let given = Variables::of(&search.options.env);
    let keys = given.starting_with("").filter(|it| KEY_ENDINGS.iter().any(|end| it.name.ends_with(end)));
    Outside {
        programs: script.map(|path| search.workspace.join(path)).into_iter().filter(|path| path.is_file()).collect(),
        exposed: keys.map(|key| key.name.clone()).collect(),
        ..Outside::default()
    }
}
