//! What isolation needs to know of one agent's CLI.

use std::path::{Path, PathBuf};

use super::{FoundLogin, Isolation, IsolationError, Layout, Login, LoginSearch};
use crate::process::{Environment, Settings};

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
    /// What these hold is a key, wherever it is meant to go.
    pub key_variables: &'static [&'static str],
    /// These name its temporary folder, besides `TMPDIR`.
    pub temp_variables: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub struct SetUp<'a> {
    /// The agent's folder in `stateDir`.
    pub conversations: Option<&'a Path>,
    pub may_edit: bool,
    pub login: &'a Login,
}

/// A CLI's place within hostrun's sandbox.
#[derive(Clone, Copy)]
pub struct Inside<'a> {
    pub search: LoginSearch<'a>,
    pub login: &'a Login,
    /// It is empty, and commands can read and write it.
    pub home: &'a Path,
    /// Where the login's endpoint is served.
    pub base_url: &'a str,
    pub has_open_network: bool,
}

/// How the host asks a model on the CLI's behalf.
pub struct Api {
    pub url: String,
    /// The methods and paths below `url` that ask a model.
    pub paths: &'static [(&'static str, &'static str)],
    pub headers: Vec<(String, String)>,
    /// The keys in those.
    pub secrets: Vec<String>,
    pub refuse_hosted_tools: fn(&[u8]) -> Result<(), String>,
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

    /// Refuses by name a login that cannot be taken along, and never gives another in its place.
    fn find_login<'a>(&self, search: LoginSearch<'a>) -> FoundLogin<'a>;

    /// Chooses the CLI's home and writes its settings. It must find the login's files in the secret folder, and keep
    /// the login's secret variables from tools. Gives the variables that the CLI is to be started with.
    fn set_up(&self, isolation: &mut Isolation, set_up: SetUp) -> Result<Environment, IsolationError>;

    /// Gives the CLI a dummy login for `base_url`, in its home or in `env`, and takes the real one out of `env`.
    /// Refuses by name a login that only the CLI itself could use.
    fn move_inside(&self, inside: Inside, env: &mut Environment) -> Result<Api, IsolationError>;

    fn conversation_layout(&self) -> &'static Layout;

    /// The folder that its real file needs around it, if it is not a package of npm.
    fn installation(&self, _binary: &Path) -> Option<PathBuf> {
        None
    }

    /// On Linux, the start of a command line that runs the rest as the sandbox would.
    fn sandbox_probe(&self, binary: &Path, settings: &Settings)
    -> Result<(PathBuf, Vec<&'static str>), IsolationError>;
}
