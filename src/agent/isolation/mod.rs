//! Private homes and sandbox settings for both CLIs.
//!
//! An isolated run draws a `boundary`, makes a `home` and has it `furnish`ed with the `login` and with the settings of
//! `claude` or `codex`. It starts after a `trial` of the sandbox. While it lasts, `requests` and the `redactor` guard
//! what passes between the CLI and the caller.

mod boundary;
mod claude;
mod codex;
mod credential;
mod environment;
mod error;
mod files;
mod furnish;
mod home;
mod login;
mod paths;
mod redactor;
mod requests;
mod trial;
mod workspace;

use std::path::{Path, PathBuf};

pub use boundary::Boundary;
pub use claude::ClaudeSandbox;
pub use codex::{CodexProfile, Unlisted, codex_install_roots};
pub use credential::{Credential, MAX_CREDENTIAL_BYTES, read_regular_file};
pub use error::IsolationError;
pub use files::{create_private_folder, write_private_file};
pub use furnish::CODEX_PROFILE;
use furnish::{CLAUDE_SETTINGS, Furnishing};
pub use home::PrivateHome;
use login::Login;
pub use redactor::Redactor;
pub use requests::CLAUDE_TOOLS;
pub use workspace::{PLACEHOLDERS, WorkspaceLease};

use crate::events::Agent;
use crate::process::{Environment, Settings};

#[derive(Debug, Default)]
pub struct IsolationOptions {
    pub credential_file: Option<PathBuf>,
    pub protected_paths: Vec<PathBuf>,
    pub env: Environment,
    pub state_dir: Option<PathBuf>,
}

/// The run that is to be isolated.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub agent: Agent,
    pub binary: &'a Path,
    pub workspace: &'a Path,
    pub may_edit: bool,
    pub resumes: bool,
}

/// What one isolated run has on disk. Dropping it deletes that too, but does not wait.
pub struct Isolation {
    pub boundary: Boundary,
    pub redactor: Redactor,
    home: PrivateHome,
    leases: Vec<WorkspaceLease>,
}

impl Isolation {
    /// Replaces `settings.env`, and has the private home last as long as a tree that is started with `settings`.
    pub async fn prepare(
        options: &IsolationOptions,
        subject: Subject<'_>,
        settings: &mut Settings,
    ) -> Result<Self, IsolationError> {
        if subject.resumes && options.state_dir.is_none() {
            return Err(IsolationError::ResumeWithoutState);
        }
        let mut boundary = Boundary::new(subject.agent, subject.workspace, subject.binary)?;
        let mut env = environment::allow_listed(&settings.env, &options.env, &boundary.workspace)?;
        if subject.agent == Agent::Claude {
            ClaudeSandbox::check_programs(env.get("PATH").unwrap_or_default())?;
        }
        for path in &options.protected_paths {
            boundary.hide("the protected path", path)?;
        }
        let login = Login::find(subject.agent, options, settings).await?;
        if let Some(source) = &login.source {
            boundary.hide("the credential file", source)?;
        }
        for home in login::cli_homes(&settings.env) {
            boundary.hide_home(&home);
        }
        let conversations =
            options.state_dir.as_ref().map(|path| conversation_folder(path, subject.agent, &mut boundary));
        let conversations = conversations.transpose()?;

        let home = PrivateHome::create(&settings.env, &mut boundary)?;
        let furnishing =
            Furnishing { home: &home, boundary: &boundary, conversations: conversations.as_deref(), env: &mut env };
        let furnished = furnishing.complete(subject, login.credential);
        settings.env = env;
        settings.folders.extend(home.holds());
        let redactor = Redactor::new(login.secrets);
        let tried = async {
            let leases = furnished?;
            trial::try_sandbox(subject, settings, redactor.clone()).await.map(|()| leases)
        };
        match tried.await {
            Ok(leases) => Ok(Self { boundary, redactor, home, leases }),
            Err(error) => {
                home.close().await;
                Err(error)
            }
        }
    }

    /// The value of Claude's `--settings`.
    pub fn claude_settings(&self) -> PathBuf {
        self.home.secret(CLAUDE_SETTINGS)
    }

    /// Call it once the tree is gone. Returns whether the private home is gone too.
    pub async fn close(self) -> bool {
        drop(self.leases);
        self.home.close().await
    }
}

fn conversation_folder(state_dir: &Path, agent: Agent, boundary: &mut Boundary) -> Result<PathBuf, IsolationError> {
    create_private_folder(state_dir)?;
    let folder = boundary.hide("stateDir", state_dir)?.join(agent.name());
    create_private_folder(&folder).map(|()| folder)
}
