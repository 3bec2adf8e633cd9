//! What isolation needs to know of one agent's CLI.

use std::path::{Path, PathBuf};

use super::{FoundLogin, Isolation, IsolationError, Login, LoginSearch, Store};
use crate::process::{Environment, Settings};

/// Where a CLI keeps things.
#[derive(Debug)]
pub struct Conventions {
    /// It names the CLI's home. Without one, that lies in the user's.
    pub home_variable: Option<&'static str>,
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
    /// Empty for a CLI without a sandbox of its own, whose login is found as it moves inside.
    pub login: &'a Login,
    pub model: Option<&'a str>,
    /// The CLI's. It is empty, and commands can read and write it.
    pub home: &'a Path,
    /// What `HOME` names.
    pub user_home: &'a Path,
    /// Where the login's endpoint is served.
    pub base_url: &'a str,
    pub has_open_network: bool,
    /// The run has `tools` or `mcpServers`.
    pub has_servers: bool,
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

/// What the host keeps of a CLI that has moved inside.
#[derive(Default)]
pub struct Outside {
    /// `None` if the CLI asks its model by itself.
    pub api: Option<Api>,
    /// Further files of the user's that hold a key.
    pub sources: Vec<PathBuf>,
    /// What the CLI runs, besides its own file.
    pub programs: Vec<PathBuf>,
    /// The variables with a key that had to stay inside.
    pub exposed: Vec<String>,
}

impl From<Api> for Outside {
    fn from(api: Api) -> Self {
        Self { api: Some(api), ..Self::default() }
    }
}

pub trait IsolatedCli: Sync {
    fn conventions(&self) -> &Conventions;

    /// Without one, `isolation` always means hostrun's sandbox.
    fn own_sandbox(&self) -> Option<&'static dyn OwnSandbox> {
        None
    }

    /// Gives the CLI a dummy login for `base_url`, in its home or in `env`, and takes the real one out of `env`.
    /// Refuses by name a login that only the CLI itself could use.
    fn move_inside(&self, inside: Inside, env: &mut Environment) -> Result<Outside, IsolationError>;

    /// `None` if it is not known where the CLI keeps its conversations.
    fn store(&self) -> Option<Store>;

    /// The folder that its real file needs around it, if it is not a package of npm.
    fn installation(&self, _binary: &Path) -> Option<PathBuf> {
        None
    }
}

/// A CLI that can confine its own commands, and so can be given its login.
pub trait OwnSandbox: Sync {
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

    /// On Linux, the start of a command line that runs the rest as the sandbox would.
    fn sandbox_probe(&self, binary: &Path, settings: &Settings)
    -> Result<(PathBuf, Vec<&'static str>), IsolationError>;
}
