//! sevro's policy for a request's `Isolation`: Claude may use its tools unasked, and Codex sees only what is listed.

use std::io;
use std::path::{Path, PathBuf};

use toml::toml;

use crate::agent::Adapter;
use crate::agent::claude::{Claude, ClaudeSandbox, login};
use crate::agent::codex::CodexProfile;
use crate::agent::isolation::{Boundary, Credential, Isolation, IsolationError, Keychain, write_private_file};
use crate::process::{Environment, Settings};

/// `protected_roots` are real paths. They may hold the workspace.
pub fn create(
    agent: &dyn Adapter,
    workspace: &Path,
    binary: &Path,
    protected_roots: Vec<PathBuf>,
    host: &Environment,
) -> Result<Isolation, IsolationError> {
    let cli = agent.isolated();
    let mut boundary = Boundary::new(
        workspace,
        binary,
        cli.own_sandbox().map(|own| own.program_folders(binary)).transpose()?.unwrap_or_default(),
    )?;
    boundary.hidden = protected_roots;
    Isolation::create(cli.conventions(), boundary, host)
}

/// Claude's login, where no file is named.
pub async fn keychain_login(host: &Settings) -> Result<Credential, IsolationError> {
    let found = match Keychain::of_system(host) {
        Some(keychain) => login::token_in(&keychain).await?,
        None => None,
    };
    let cause = io::Error::other("there is none");
    found.ok_or(IsolationError::CredentialUnreadable { origin: "in the keychain".into(), cause })
}

/// Hides the isolation's own paths too, and gives the file. `search_path` is the CLI's `PATH`.
pub fn write_claude_settings(
    isolation: &Isolation,
    sandbox: ClaudeSandbox,
    search_path: &str,
) -> Result<PathBuf, IsolationError> {
    let env = Environment::from_iter([("PATH", search_path)]);
    let settings = Settings { env, ..Settings::default() };
    Claude.isolated().own_sandbox().map_or(Ok(()), |own| own.check_programs(&settings))?;
    let settings =
        ClaudeSandbox { hidden: &[&isolation.boundary.hidden, sandbox.hidden].concat(), ..sandbox }.settings()?;
    let file = isolation.home.secret("settings.json");
    write_private_file(&file, settings.to_string().as_bytes()).map(|()| file)
}

pub fn write_codex_profile(
    isolation: &mut Isolation,
    profile: CodexProfile,
    max_subagents: Option<i64>,
) -> Result<(), IsolationError> {
    profile.install(isolation, |config| {
        config.extend(toml! { approval_policy = "never" });
        if let Some(limit) = max_subagents {
            config.extend(toml! { agents = { max_concurrent_threads_per_session = limit } });
        }
    })
}
