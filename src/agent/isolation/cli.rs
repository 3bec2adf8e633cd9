//! What isolation needs to know of one agent's CLI.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Isolation, IsolationError};
use crate::process::Settings;

/// Where a CLI keeps things.
#[derive(Debug)]
pub struct Conventions {
    /// It names the CLI's home.
    pub home_variable: &'static str,
    /// What it keeps in the user's home. The first is its own home by default.
    pub home_paths: &'static [&'static str],
    /// What it obeys in a workspace, outside the sandbox.
    pub project_paths: &'static [&'static str],
    /// Of the login's file in its home.
    pub credential_name: &'static str,
    /// Of the login on macOS.
    pub keychain_service: Option<&'static str>,
    /// A caller who gives one of these in `isolation.env` needs no credential file.
    pub key_variables: &'static [&'static str],
    /// These are inherited: without them, a gateway's credential would be sent elsewhere.
    pub endpoint_variables: &'static [&'static str],
    /// These name its temporary folder, besides `TMPDIR`.
    pub temp_variables: &'static [&'static str],
}

#[derive(Clone, Copy, Debug)]
pub struct SetUp<'a> {
    /// The agent's folder in `stateDir`.
    pub conversations: Option<&'a Path>,
    pub may_edit: bool,
}

pub trait IsolatedCli: Sync {
    fn conventions(&self) -> &'static Conventions;

    /// What the CLI needs to read in order to run, besides its own file.
    fn program_folders(&self, _binary: &Path) -> Result<Vec<PathBuf>, IsolationError> {
        Ok(Vec::new())
    }

    /// Refuses a `PATH` without the programs that the sandbox is made of.
    fn check_programs(&self, _settings: &Settings) -> Result<(), IsolationError> {
        Ok(())
    }

    /// The credential file for a key, if the CLI needs one.
    fn credential_for_key(&self, _key: &str) -> Option<Value> {
        None
    }

    /// Chooses the CLI's home and writes its settings. It must find its credential in the secret folder.
    fn set_up(&self, isolation: &mut Isolation, set_up: SetUp) -> Result<(), IsolationError>;

    /// On Linux, the start of a command line that runs the rest as the sandbox would.
    fn sandbox_probe(&self, binary: &Path, settings: &Settings)
    -> Result<(PathBuf, Vec<&'static str>), IsolationError>;
}
