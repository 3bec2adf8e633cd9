//! Finds the one way in which a user's settings can outrank `access`: Codex's rules, in a session.
//!
//! A command that a rule allows runs outside the sandbox. `codex exec` can be told to ignore rules; `app-server` cannot.

use std::fs;
use std::path::{Path, PathBuf};

use crate::os::{self, Environment, Links};

const MAX_FILES: usize = 100;
const MAX_FILE_BYTES: usize = 1024 * 1024;

/// A warning that names the first file with a rule that allows something.
pub fn warning(env: &Environment, workspace: &Path) -> Option<String> {
    let home = env.get("CODEX_HOME").map(PathBuf::from).or_else(|| Some(Path::new(env.get("HOME")?).join(".codex")));
    let file = first_allowing(home.into_iter().chain([workspace.join(".codex")]))?;
    Some(format!("commands that {} allows run outside the sandbox, whatever `access` is", file.display()))
}

/// Looks in the `rules` of each folder.
pub fn first_allowing(homes: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let folders = homes.into_iter().flat_map(|home| fs::read_dir(home.join("rules")));
    let mut files = folders.flatten().flatten().take(MAX_FILES).map(|entry| entry.path());
    files.find(|path| path.extension().is_some_and(|it| it == "rules") && allows_any(path))
}

/// A rule without a decision allows.
fn allows_any(path: &Path) -> bool {
    let Ok(bytes) = os::read_regular(path, Links::Follow, MAX_FILE_BYTES) else { return false };
    let restricts =
        |rule: &str| ["\"forbidden\"", "'forbidden'", "\"prompt\"", "'prompt'"].iter().any(|it| rule.contains(it));
    !String::from_utf8_lossy(&bytes).split("prefix_rule").skip(1).all(restricts)
}
