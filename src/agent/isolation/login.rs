//! Where the user's own CLIs keep their logins and their histories.

use std::path::PathBuf;

use nix::unistd::{User, geteuid};
use serde_json::json;

use super::{Credential, IsolationError, IsolationOptions};
use crate::events::Agent;
use crate::process::{Environment, Settings};

/// A caller who gives one of these in `isolation.env` needs no credential file.
fn key_variables(agent: Agent) -> &'static [&'static str] {
    match agent {
        Agent::Claude => &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        Agent::Codex => &["CODEX_API_KEY"],
    }
}

pub fn home_variable(agent: Agent) -> &'static str {
    match agent {
        Agent::Claude => "CLAUDE_CONFIG_DIR",
        Agent::Codex => "CODEX_HOME",
    }
}

pub fn credential_name(agent: Agent) -> &'static str {
    match agent {
        Agent::Claude => ".credentials.json",
        Agent::Codex => "auth.json",
    }
}

pub struct Login {
    pub credential: Option<Credential>,
    /// The file that it was read from.
    pub source: Option<PathBuf>,
    pub secrets: Vec<String>,
}

impl Login {
    pub async fn find(agent: Agent, options: &IsolationOptions, settings: &Settings) -> Result<Self, IsolationError> {
        let mut secrets = [Agent::Claude, Agent::Codex].map(|agent| given_keys(agent, &options.env)).concat();
        let (credential, source) = match (&options.credential_file, given_keys(agent, &options.env).pop(), agent) {
            (Some(file), ..) => (Credential::read(file)?, Some(file.clone())),
            (None, Some(_), Agent::Claude) => return Ok(Self { credential: None, source: None, secrets }),
            // `codex exec` reads the variable, but `app-server` would call the API without a key.
            (None, Some(key), Agent::Codex) => {
                let login = json!({ "auth_mode": "apikey", "OPENAI_API_KEY": key });
                (Credential::from_bytes(login.to_string().into(), "in isolation.env".to_owned())?, None)
            }
            (None, None, _) => own_login(agent, settings).await?,
        };
        secrets.extend(credential.secrets()?);
        Ok(Self { credential: Some(credential), source, secrets })
    }
}

fn given_keys(agent: Agent, env: &Environment) -> Vec<String> {
    let keys = key_variables(agent).iter().filter_map(|name| env.get(name)).filter(|key| !key.is_empty());
    keys.map(|key| key.to_string_lossy().into_owned()).collect()
}

/// With the file that it was read from.
async fn own_login(agent: Agent, settings: &Settings) -> Result<(Credential, Option<PathBuf>), IsolationError> {
    let file = cli_home(agent, &settings.env).join(credential_name(agent));
    if !matches!(file.try_exists(), Ok(false)) {
        Ok((Credential::read(&file)?, Some(file)))
    } else if cfg!(target_os = "macos") && agent == Agent::Claude {
        Ok((Credential::from_keychain(settings).await?, None))
    } else {
        Err(IsolationError::NoLogin { file, variable: key_variables(agent)[0] })
    }
}

/// The homes of both CLIs, by the run's environment, by the host's and by the user database. Not all exist.
pub fn cli_homes(env: &Environment) -> Vec<PathBuf> {
    let paths = |name: &str| [env.get(name).map(PathBuf::from), std::env::var_os(name).map(PathBuf::from)];
    let homes = paths("HOME").into_iter().chain([account_home()]).flatten();
    let usual = homes.flat_map(|home| [".claude", ".claude.json", ".codex"].map(|name| home.join(name)));
    let moved = [Agent::Claude, Agent::Codex].into_iter().flat_map(|agent| paths(home_variable(agent))).flatten();
    usual.chain(moved).collect()
}

fn cli_home(agent: Agent, env: &Environment) -> PathBuf {
    let variable = |name| env.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let usual = || variable("HOME").or_else(account_home).unwrap_or_default().join(format!(".{}", agent.name()));
    variable(home_variable(agent)).unwrap_or_else(usual)
}

fn account_home() -> Option<PathBuf> {
    User::from_uid(geteuid()).ok().flatten().map(|user| user.dir)
}
