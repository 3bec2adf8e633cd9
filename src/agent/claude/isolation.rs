//! Claude Code in a private home.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::sandbox::ClaudeSandbox;
use crate::agent::isolation::{
    Conventions, IsolatedCli, Isolation, IsolationError, NAMESPACES, SetUp, link, write_private_file,
};
use crate::process::{Settings, find_program};

pub const SETTINGS_FILE: &str = "sandbox.json";

pub struct IsolatedClaude;

impl IsolatedCli for IsolatedClaude {
    fn conventions(&self) -> &'static Conventions {
        &Conventions {
            home_variable: "CLAUDE_CONFIG_DIR",
            home_paths: &[".claude", ".claude.json"],
            project_paths: &[".claude", ".mcp.json"],
            credential_name: ".credentials.json",
            keychain_service: Some("Claude Code-credentials"),
            key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
            endpoint_variables: &["ANTHROPIC_BASE_URL"],
            // Otherwise the CLI keeps its commands' output in a folder of /tmp that all runs share.
            temp_variables: &["CLAUDE_CODE_TMPDIR"],
        }
    }

    fn check_programs(&self, settings: &Settings) -> Result<(), IsolationError> {
        let is_missing = |name: &&str| cfg!(target_os = "linux") && find_program(name, settings).is_err();
        let Some(name) = ["bwrap", "socat"].into_iter().find(is_missing) else { return Ok(()) };
        Err(IsolationError::SandboxMissing(format!(
            "Claude's sandbox needs bubblewrap and socat, and PATH has no {name} (on Debian: apt install bubblewrap socat)"
        )))
    }

    fn set_up(&self, isolation: &mut Isolation, SetUp { conversations, .. }: SetUp) -> Result<(), IsolationError> {
        let Isolation { home, boundary, .. } = &*isolation;
        if let Some(conversations) = conversations {
            link(&home.secret("projects"), conversations)?;
        }
        let sandbox = ClaudeSandbox { hidden: &boundary.hidden, read_only: &boundary.read_only(), allow: &[] };
        let mut settings = sandbox.settings()?;
        // Every call that the deny rules let pass comes to the gate, whatever the access.
        settings["permissions"]["ask"] = json!(["*"]);
        settings["disableClaudeAiConnectors"] = true.into();
        settings["autoMemoryEnabled"] = false.into();
        // By default the CLI deletes the conversations in `stateDir` after a month.
        settings["cleanupPeriodDays"] = 36_500.into();
        write_private_file(&home.secret(SETTINGS_FILE), settings.to_string().as_bytes())
    }

    fn sandbox_probe(&self, _: &Path, settings: &Settings) -> Result<(PathBuf, Vec<&'static str>), IsolationError> {
        Ok((find_program("bwrap", settings)?, [&NAMESPACES[..], &["--proc", "/proc"]].concat()))
    }
}
