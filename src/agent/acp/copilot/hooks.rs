//! A hook of the user's can allow a call, and then nobody is asked. Without the hook, what it denies would be allowed.

use std::path::{Path, PathBuf};

use super::home::MAX_SETTINGS_BYTES;
use crate::agent::acp::profile::Start;
use crate::agent::options::Access;
use crate::os::{self, Links};

const IN_HOME: [&str; 3] = ["hooks", "settings.json", "config.json"];
const IN_PROJECT: [&str; 4] =
    [".github/hooks", ".github/copilot", ".claude/settings.json", ".claude/settings.local.json"];
const DECIDING_EVENTS: [&str; 2] = ["\"pretooluse\"", "\"permissionrequest\""];
/// Of each folder.
const MAX_FILES: usize = 1024;

/// Takes away the tools that could only be denied, since such a hook outranks even `--deny-tool`.
pub fn guard(home: &Path, start: &mut Start) {
    let workspace = start.run.workspace;
    let project = workspace.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(workspace);
    let in_project = [workspace, project].into_iter().flat_map(|folder| IN_PROJECT.map(|name| folder.join(name)));
    let mut files = IN_HOME.map(|name| home.join(name)).into_iter().chain(in_project).flat_map(files_at);
    let Some(file) = files.find(|path| can_decide(path)) else { return };
    start.warnings.push(format!("a hook in {} can let copilot go beyond `access` without asking", file.display()));
    if !start.run.options.asks_caller {
        let editing = if start.gate.access == Access::Read { ",create,edit,apply_patch" } else { "" };
        start.line.reserve("`access`", &["--available-tools"]);
        start.line.word(&format!("--excluded-tools=bash,powershell{editing}"));
    }
}

fn files_at(path: PathBuf) -> Vec<PathBuf> {
    path.read_dir().map_or(vec![path], |entries| entries.flatten().take(MAX_FILES).map(|it| it.path()).collect())
}

fn can_decide(path: &Path) -> bool {
    let bytes = os::read_regular(path, Links::Follow, MAX_SETTINGS_BYTES).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes).to_ascii_lowercase();
    DECIDING_EVENTS.iter().any(|event| text.contains(event))
}
