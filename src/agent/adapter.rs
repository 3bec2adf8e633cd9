//! All that hostrun needs to know of one agent.

use std::path::{Path, PathBuf};

use super::error::AgentError;
use super::isolation::IsolatedCli;
use super::options::{AgentOptions, Mode};
use super::prompt::TurnRequest;
use super::protocol::Protocol;
use super::run_folders::RunFolders;
use crate::events::{EventKind, Reader};
use crate::process::{PrivateFolder, Settings, StartError};

pub trait Adapter: Sync {
    /// The agent's name in options, which is also its command.
    fn name(&self) -> &'static str;

    /// Refuses by name any option that the agent cannot honour.
    fn plan(&self, run: Planning) -> Result<Plan, AgentError>;

    /// Refuses by name what a session cannot change for one turn.
    fn check_turn(&self, _turn: &TurnRequest) -> Result<(), AgentError> {
        Ok(())
    }

    /// The `bwrap` that its commands need below full access, even without isolation.
    fn bubblewrap(&self, _binary: &Path, _workspace: &Path, _settings: &Settings) -> Option<PathBuf> {
        None
    }

    /// Where its login is, and how its sandbox is set up.
    fn isolated(&self) -> &'static dyn IsolatedCli;

    /// The command whose output [`Self::saved_reader`] reads, for messages, if a user can run one by hand.
    fn output_command(&self) -> Option<&'static str> {
        None
    }

    /// What a file is that has this line, if the line is this agent's beyond doubt.
    fn recognize(&self, line: &str) -> Option<SavedForm>;

    fn saved_reader(&self) -> Reader;
}

#[derive(Clone, Copy, Debug)]
pub enum SavedForm {
    Output,
    /// A form with a reader of its own, which is given the file's path if there is one.
    Log(fn(Option<&Path>) -> Reader),
    /// Another of the agent's files, which is refused under this name.
    Other(&'static str),
}

/// A run that is about to start. Its isolation, if it has one, is ready.
pub struct Planning<'a> {
    pub options: &'a AgentOptions,
    pub mode: Mode,
    /// A single run's. A session has to be ready for any.
    pub only_turn: Option<&'a TurnRequest>,
    /// Without links.
    pub workspace: &'a Path,
    pub settings: &'a mut Settings,
    pub folders: &'a mut RunFolders,
}

impl Planning<'_> {
    pub fn may_want(&self, kinds: &[EventKind]) -> bool {
        self.only_turn.is_none_or(|turn| turn.events.wants_any(kinds))
    }

    /// The run's private folder, which is made at first use.
    pub fn scratch(&mut self) -> Result<PathBuf, StartError> {
        if let Some(enclosure) = &self.folders.enclosure {
            return Ok(enclosure.temporary_folder());
        }
        if let Some(scratch) = &self.folders.scratch {
            return Ok(scratch.path().to_owned());
        }
        let given = self.settings.env.get("TMPDIR").map(PathBuf::from).filter(|parent| parent.is_dir());
        let prefix = format!("hostrun-{}-", self.options.agent.name());
        let scratch = PrivateFolder::create(given.unwrap_or_else(std::env::temp_dir), &prefix)?;
        self.settings.folders.push(scratch.hold());
        Ok(self.folders.scratch.insert(scratch).path().to_owned())
    }

    /// Puts a file into that folder, and gives its path.
    pub fn write_file(&mut self, name: &str, bytes: &[u8]) -> Result<String, AgentError> {
        let path = self.scratch()?.join(name);
        let text = path.to_string_lossy().into_owned();
        std::fs::write(&path, bytes).map(|()| text).map_err(|source| AgentError::File { action: "write", path, source })
    }
}

pub struct Plan {
    pub args: Vec<String>,
    pub protocol: Box<dyn Protocol>,
    pub reader: Reader,
    /// The conversation's id, for a CLI that does not name it before its first turn.
    pub session_id: Option<String>,
}
