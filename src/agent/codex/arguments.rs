//! `codex exec --json` for a single run, and `codex app-server` for a session.

use super::handshake;
use super::isolation::PROFILE;
use super::login::is_endpoint_key;
use super::overrides::{self, Overrides};
use crate::agent::adapter::Planning;
use crate::agent::arguments::{Arguments, join_values};
use crate::agent::error::AgentError;
use crate::agent::options::{Access, AgentOptions};
use crate::events::EventKind;

const ACCESS: &str = "`access`";
const ISOLATION: &str = "`isolation`";
const SANDBOX: &str = "`sandbox`";
const VALUE_FLAGS: &str = "--output-last-message -o=--output-last-message --output-schema --thread-source";

pub fn exec(
    options: &AgentOptions,
    cwd: &str,
    schema_path: Option<&str>,
    images: &[String],
) -> Result<Vec<String>, AgentError> {
    let (mut line, mut overrides) = (Arguments::default(), Overrides::default());
    line.word("exec");
    line.switch("the protocol", "--skip-git-repo-check");
    line.reserve("the protocol", &["--json", "--experimental-json"]);
    // `resume` refuses this flag and works in the first turn's folder, but it obeys the one given to `exec`.
    line.flag("`cwd`", "--cd", cwd);
    line.reserve("`cwd`", &["-C"]);

    if let Some(sandbox) = sandbox(options) {
        line.flag(ACCESS, "--sandbox", sandbox);
    }
    overrides.set(&mut line, ACCESS, "approval_policy", "never");
    if options.access != Access::Full {
        // A command that one of the user's rules allows would run outside the sandbox.
        line.switch(ACCESS, "--ignore-rules");
        // Where a policy forbids `never`, the user's automatic reviewer could let a command out.
        overrides.set(&mut line, ACCESS, "approvals_reviewer", "user");
    }
    if let Some(model) = &options.model {
        line.flag("`model`", "--model", model);
    }
    if let Some(path) = schema_path {
        line.flag("`outputSchema`", "--output-schema", path);
    }
    add_shared(&mut line, &mut overrides, options)?;

    // This flag comes after the caller's, so that a list-valued one of theirs cannot swallow the words below.
    line.word("--json");
    if let Some(id) = &options.resume {
        // Given an unknown name in place of an id, Codex would start a new conversation and say nothing.
        if uuid::Uuid::try_parse(id).is_err() {
            return Err(AgentError::InvalidOption(
                "option `resume` must be the sessionId of an earlier result, which for codex is a UUID",
            ));
        }
        line.word(if options.fork { "fork" } else { "resume" });
        line.word(id);
    }
    for path in images {
        // Codex would take it for two paths, and only tell the model that it found neither.
        if path.contains(',') {
            return Err(AgentError::Unsupported("codex cannot be given an image while TMPDIR has a comma".to_owned()));
        }
        line.word(&format!("--image={path}"));
    }
    line.word("-");
    Ok(line.into_words())
}

/// The model, the folder and the sandbox are the thread's, and are given when it starts.
pub fn app_server(run: &Planning) -> Result<Vec<String>, AgentError> {
    let (mut line, mut overrides) = (Arguments::default(), Overrides::default());
    line.word("app-server");
    line.reserve("the protocol", &["--listen"]);
    overrides.reserve(ACCESS, &["approval_policy"]);
    if run.may_want(&[EventKind::Plan]) {
        // The caller's own setting comes later, and wins.
        line.word("-c");
        line.word("tools.update_plan.enabled=true");
    }
    if handshake::api_key(run).is_some() {
        // Otherwise the key would be written to the user's `auth.json`.
        overrides.set(&mut line, "CODEX_API_KEY", "cli_auth_credentials_store", "ephemeral");
    }
    add_shared(&mut line, &mut overrides, run.options)?;
    Ok(line.into_words())
}

/// The first argument that `app-server` does not take.
pub fn for_exec_only(args: &[String]) -> Option<&str> {
    const WITH_VALUE: [&str; 4] = ["-c", "--config", "--enable", "--disable"];
    let mut args = args.iter().map(String::as_str);
    while let Some(arg) = args.next() {
        let name = arg.split('=').next().unwrap_or(arg);
        if WITH_VALUE.contains(&arg) {
            args.next();
        } else if !(WITH_VALUE.contains(&name) || arg.starts_with("-c") || arg == "--strict-config") {
            return Some(name);
        }
    }
    None
}

/// `None` with isolation, whose permission profile this would overrule.
pub fn sandbox(options: &AgentOptions) -> Option<&'static str> {
    (!options.is_isolated_by_cli()).then_some(match options.access {
        // Its own sandbox cannot start within hostrun's.
        _ if options.enclosure().is_some() => "danger-full-access",
        Access::Read => "read-only",
        Access::Edit => "workspace-write",
        Access::Full => "danger-full-access",
    })
}

fn add_shared(line: &mut Arguments, overrides: &mut Overrides, options: &AgentOptions) -> Result<(), AgentError> {
    line.reserve(ACCESS, &["-s", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox", "--yolo"]);
    overrides.reserve(ACCESS, &["sandbox_mode", "default_permissions", "approvals_reviewer"]);
    let mut args = join_values(&options.args, VALUE_FLAGS);
    if options.enclosure().is_some() {
        // The route stands for these, and commands could read a key in an argument.
        args = overrides::without(&args, is_endpoint_key);
        line.reserve(SANDBOX, &["--oss", "--local-provider"]);
        isolate(line, overrides, SANDBOX);
    } else if options.isolation.is_some() {
        overrides.set(line, ISOLATION, "default_permissions", PROFILE);
        isolate(line, overrides, ISOLATION);
    } else if options.access == Access::Edit {
        overrides.set(
            line,
            ACCESS,
            "sandbox_workspace_write.writable_roots",
            options.directories.iter().map(|path| path.to_string_lossy().into_owned()).collect::<Vec<_>>(),
        );
        overrides.set(line, ACCESS, "sandbox_workspace_write.network_access", false);
        overrides.set(line, ACCESS, "sandbox_workspace_write.exclude_slash_tmp", true);
    }
    if options.model.is_some() {
        line.reserve("`model`", &["-m"]);
        overrides.reserve("`model`", &["model"]);
    }
    if let Some(effort) = &options.effort {
        overrides.set(line, "`effort`", "model_reasoning_effort", effort.as_str());
    }
    line.append(&args)?;
    overrides.check(&args)
}

/// Keeps the CLI to its private settings, and refuses what would let it out.
fn isolate(line: &mut Arguments, overrides: &mut Overrides, purpose: &'static str) {
    line.reserve(
        purpose,
        &["--sandbox", "--add-dir", "--profile", "-p", "--ignore-user-config", "--trust", "--enable"],
    );
    line.reserve(purpose, &["--worktree", "--cloud", "--remote", "--dangerously-bypass-hook-trust"]);
    overrides.reserve(purpose, &["permissions", "sandbox_workspace_write", "shell_environment_policy", "projects"]);
    overrides.reserve(purpose, &["cli_auth_credentials_store", "sqlite_home", "profile", "allow_login_shell"]);
    overrides.reserve(purpose, &["hooks", "mcp_servers", "notify", "web_search", "tools.web_search"]);
    overrides.reserve(purpose, &["features.apps", "features.hooks", "features.image_generation", "features.plugins"]);
}
