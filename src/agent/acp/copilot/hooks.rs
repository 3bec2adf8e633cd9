//! A hook can allow a call, and then nobody is asked. It outranks even `--deny-tool`, and with `--acp` Copilot ignores
//! its setting `disableAllHooks`.

use std::path::{Path, PathBuf};

use crate::agent::acp::profile::{Start, lacking};
use crate::agent::acp::settings::{children, has_extension, has_hook};
use crate::agent::error::AgentError;

const POLICIES: &str = "/etc/github-copilot/policy.d";
const IN_HOME: [&str; 3] = ["hooks", "settings.json", "config.json"];
const IN_PROJECT: [&str; 4] =
    [".github/hooks", ".github/copilot", ".claude/settings.json", ".claude/settings.local.json"];
const IN_PLUGIN: [&str; 5] = ["", "hooks", ".plugin", ".claude-plugin", ".github/plugin"];
const DECIDING_EVENTS: [&str; 2] = ["pretooluse", "permissionrequest"];

/// Refuses a run in which only asking would keep `access`, if a hook could answer first.
pub fn check(home: &Path, start: &mut Start) -> Result<(), AgentError> {
    start.line.reserve("`access`", &["--plugin-dir"]);
    let files = places(home, start.run.workspace).flat_map(|it| if it.is_dir() { children(&it) } else { vec![it] });
    let Some(file) = files.filter(|it| has_extension(it, "json")).find(|it| has_hook(it, &DECIDING_EVENTS)) else {
        return Ok(());
    };
    if start.gate.is_enclosed {
        start.warnings.push(format!("a hook in {} may answer in place of `onPermission`", file.display()));
        return Ok(());
    }
    let lack = format!(
        "lets the hook in {} allow any call without asking. Remove that hook, or use `sandbox` or access: 'full'",
        file.display()
    );
    Err(lacking("copilot", "access", &lack))
}

fn places(home: &Path, workspace: &Path) -> impl Iterator<Item = PathBuf> {
    let project = workspace.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(workspace);
    let in_project = [workspace, project].into_iter().flat_map(|folder| IN_PROJECT.map(|name| folder.join(name)));
    let plugins = children(&home.join("installed-plugins")).into_iter().flat_map(|market| children(&market));
    let in_plugins = plugins.flat_map(|plugin| IN_PLUGIN.map(|name| plugin.join(name)));
    IN_HOME.map(|name| home.join(name)).into_iter().chain(in_project).chain(in_plugins).chain([POLICIES.into()])
}
