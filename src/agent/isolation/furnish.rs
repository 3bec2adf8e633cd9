//! Fills a private home with what each CLI reads there.

use std::path::{Path, PathBuf};

use serde_json::json;
use toml::{Table, toml};

use super::boundary::Boundary;
use super::files::link;
use super::home::PrivateHome;
use super::login::{credential_name, home_variable};
use super::paths::literal;
use super::{
    ClaudeSandbox, CodexProfile, Credential, IsolationError, Subject, Unlisted, WorkspaceLease, create_private_folder,
    write_private_file,
};
use crate::events::Agent;
use crate::process::Environment;

pub const CLAUDE_SETTINGS: &str = "sandbox.json";
pub const CODEX_PROFILE: &str = "hostrun";

pub struct Furnishing<'a> {
    pub home: &'a PrivateHome,
    pub boundary: &'a Boundary,
    /// The agent's folder in `stateDir`.
    pub conversations: Option<&'a Path>,
    pub env: &'a mut Environment,
}

impl Furnishing<'_> {
    /// Returns the leases on the folders where the sandbox will leave placeholders.
    pub fn complete(
        self,
        subject: Subject,
        credential: Option<Credential>,
    ) -> Result<Vec<WorkspaceLease>, IsolationError> {
        let (home, mut folders) = (self.home, vec![self.boundary.workspace.clone()]);
        self.env.set("HOME", home.open_folder("home")?);
        self.env.set("TMPDIR", home.open_folder("tmp")?);
        match subject.agent {
            Agent::Claude => self.for_claude()?,
            Agent::Codex => folders.extend(self.for_codex(subject.may_edit)?),
        }
        if let Some(credential) = credential {
            credential.stage(&home.secret(credential_name(subject.agent)))?;
        }
        folders.iter().map(|folder| WorkspaceLease::take(folder)).collect()
    }

    fn for_claude(self) -> Result<(), IsolationError> {
        let Self { home, boundary, conversations, env } = self;
        env.set(home_variable(Agent::Claude), home.secret_folder());
        env.set("CLAUDE_CODE_TMPDIR", home.open_folder("tmp")?);
        if let Some(conversations) = conversations {
            link(&home.secret("projects"), conversations)?;
        }

        let sandbox = ClaudeSandbox { hidden: &boundary.hidden, read_only: &boundary.read_only(), allow: &[] };
        let mut settings = sandbox.settings()?;
        // Every call that the deny rules let pass comes to `Boundary::refusal`, whatever the access.
        settings["permissions"]["ask"] = json!(["*"]);
        settings["disableClaudeAiConnectors"] = true.into();
        settings["autoMemoryEnabled"] = false.into();
        // By default the CLI deletes the conversations in `stateDir` after a month.
        settings["cleanupPeriodDays"] = 36_500.into();
        write_private_file(&home.secret(CLAUDE_SETTINGS), settings.to_string().as_bytes())
    }

    /// Returns the folders that the profile pins.
    fn for_codex(self, may_edit: bool) -> Result<Vec<PathBuf>, IsolationError> {
        let Self { home, boundary, conversations, env } = self;
        // The sandbox starts from a helper in CODEX_HOME, which so cannot be hidden. What is secret is linked from it.
        let codex_home = home.open_folder("codex")?;
        env.set(home_variable(Agent::Codex), &codex_home);
        let (credential, state) = (credential_name(Agent::Codex), home.secret("state"));
        create_private_folder(&state)?;
        link(&codex_home.join(credential), &home.secret(credential))?;
        link(&codex_home.join("sessions"), conversations.unwrap_or(&state))?;

        // Not the CLI's own TMPDIR, which it trusts.
        let scratch = home.open_folder("scratch")?;
        let environment = [("TMPDIR".to_owned(), literal(&scratch)?.to_owned())];
        let writable: Vec<_> = [scratch].into_iter().chain(may_edit.then(|| boundary.workspace.clone())).collect();
        let profile = CodexProfile {
            id: CODEX_PROFILE,
            unlisted: Unlisted::Readable,
            writable: &writable,
            readable: &boundary.read_only(),
            hidden: &boundary.hidden,
            environment: &environment,
        };
        let mut config = profile.config()?;
        // The CLI's variables are allow-listed already, and its PATH has `apply_patch`.
        config["shell_environment_policy"]["inherit"] = "all".into();
        config.extend(codex_restrictions(literal(&boundary.workspace)?, literal(&state)?));
        write_private_file(&codex_home.join("config.toml"), config.to_string().as_bytes())?;
        Ok(profile.pinned().into_iter().map(Path::to_path_buf).collect())
    }
}

fn codex_restrictions(workspace: &str, state: &str) -> Table {
    // Left unsaid, app-server comes to trust the workspace, and starts the MCP servers of its `.codex` unconfined.
    let projects = Table::from_iter([(workspace.into(), toml! { trust_level = "untrusted" }.into())]);
    toml! {
        cli_auth_credentials_store = "file"
        sqlite_home = state
        web_search = "disabled"
        features = { apps = false, hooks = false, image_generation = false, plugins = false, shell_snapshot = false }
        projects = projects
    }
}
