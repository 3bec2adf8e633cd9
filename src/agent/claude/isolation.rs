//! Claude Code in a private home.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::conventions::CONVENTIONS;
use super::sandbox::ClaudeSandbox;
use super::{enclosure, login};
use crate::agent::isolation::{
    Conventions, FoundLogin, Inside, IsolatedCli, Isolation, IsolationError, LoginSearch, NAMESPACES, Outside,
    OwnSandbox, SetUp, Store, link, write_private_file,
};
use crate::process::{Environment, Settings, find_program};

pub const SETTINGS_FILE: &str = "sandbox.json";

pub struct IsolatedClaude;

impl IsolatedCli for IsolatedClaude {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn own_sandbox(&self) -> Option<&'static dyn OwnSandbox> {
        Some(&Self)
    }

    fn move_inside(&self, inside: Inside, env: &mut Environment) -> Result<Outside, IsolationError> {
        login::keep_outside(inside, env).map(Outside::from)
    }

    fn store(&self) -> Option<Store> {
        Some(Store::Files(&enclosure::LAYOUT))
    }
}

impl OwnSandbox for IsolatedClaude {
    fn find_login<'a>(&self, search: LoginSearch<'a>) -> FoundLogin<'a> {
        Box::pin(login::find(search))
    }

    fn check_programs(&self, settings: &Settings) -> Result<(), IsolationError> {
        let is_missing = |name: &&str| cfg!(target_os = "linux") && find_program(name, settings).is_err();
        let Some(name) = ["bwrap", "socat"].into_iter().find(is_missing) else { return Ok(()) };
        Err(IsolationError::SandboxMissing(format!(
            "Claude's sandbox needs bubblewrap and socat, and PATH has no {name} (on Debian: apt install bubblewrap socat)"
        )))
    }

    fn set_up(
        &self,
        isolation: &mut Isolation,
        SetUp { conversations, login, .. }: SetUp,
    ) -> Result<Environment, IsolationError> {
        let Isolation { home, boundary, .. } = &*isolation;
        if let Some(conversations) = conversations {
            link(&home.secret(enclosure::LAYOUT.folder), conversations)?;
        }
        let sandbox = ClaudeSandbox { hidden: &boundary.hidden, read_only: &boundary.read_only(), allow: &[] };
        let mut settings = sandbox.settings()?;
        // Every call that the deny rules let pass comes to the gate, whatever the access.
        settings["permissions"]["ask"] = json!(["*"]);
        settings["disableClaudeAiConnectors"] = true.into();
        settings["autoMemoryEnabled"] = false.into();
        // By default the CLI deletes the conversations in `stateDir` after a month.
        settings["cleanupPeriodDays"] = 36_500.into();
        keep_from_tools(&mut settings, &login.secret.variables, &login.secret.withheld);
        write_private_file(&home.secret(SETTINGS_FILE), settings.to_string().as_bytes())?;
        Ok(login.endpoint.variables.clone())
    }

    fn sandbox_probe(&self, _: &Path, settings: &Settings) -> Result<(PathBuf, Vec<&'static str>), IsolationError> {
        Ok((find_program("bwrap", settings)?, [&NAMESPACES[..], &["--proc", "/proc"]].concat()))
    }
}

/// The CLI sets these variables for itself, and unsets them for commands.
fn keep_from_tools(settings: &mut Value, variables: &Environment, withheld: &[String]) {
    let mut denied: Vec<_> = withheld.iter().map(|name| json!({ "name": name, "mode": "deny" })).collect();
    for (name, value) in variables.iter() {
        let name = name.to_string_lossy();
        settings["env"][&*name] = value.to_string_lossy().into();
        denied.push(json!({ "name": name, "mode": "deny" }));
    }
    if !denied.is_empty() {
        settings["sandbox"]["credentials"]["envVars"] = denied.into();
    }
}
