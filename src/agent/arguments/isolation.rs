//! The arguments that keep an isolated CLI to its private settings, and those that would let it out.

use super::Arguments;
use crate::agent::isolation::{CODEX_PROFILE, Isolation};

const PURPOSE: &str = "`isolation`";

pub fn claude(line: &mut Arguments, isolation: &Isolation, tools: &str) {
    line.flag(PURPOSE, "--setting-sources", "");
    line.flag(PURPOSE, "--settings", &isolation.claude_settings().to_string_lossy());
    line.flag(PURPOSE, "--tools", tools);
    line.switch(PURPOSE, "--strict-mcp-config");
    line.switch(PURPOSE, "--no-chrome");
    line.reserve(PURPOSE, &["--add-dir", "--allowedTools", "--allowed-tools", "--mcp-config", "--chrome", "--ide"]);
    line.reserve(PURPOSE, &["--worktree", "-w", "--cloud", "--background", "--bg", "--remote-control"]);
}

pub fn codex(line: &mut Arguments) {
    line.config(PURPOSE, "default_permissions", CODEX_PROFILE);
    line.reserve(
        PURPOSE,
        &["--sandbox", "--add-dir", "--profile", "-p", "--ignore-user-config", "--trust", "--enable"],
    );
    line.reserve(PURPOSE, &["--worktree", "--cloud", "--remote", "--dangerously-bypass-hook-trust"]);
    line.reserve_keys(PURPOSE, &["permissions", "sandbox_workspace_write", "shell_environment_policy", "projects"]);
    line.reserve_keys(PURPOSE, &["cli_auth_credentials_store", "sqlite_home", "profile", "allow_login_shell"]);
    line.reserve_keys(PURPOSE, &["hooks", "mcp_servers", "notify", "web_search", "tools.web_search"]);
    line.reserve_keys(PURPOSE, &["features.apps", "features.hooks", "features.image_generation", "features.plugins"]);
}
