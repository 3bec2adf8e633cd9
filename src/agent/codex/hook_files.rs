//! What files and arguments tell of `PermissionRequest` hooks, for `codex exec`, which cannot be asked for them.

use std::path::Path;

use toml::{Table, Value};

use super::conventions::{home, system_folder};
use super::managed;
use super::promise::Promise;
use crate::agent::adapter::Planning;
use crate::events::Reader;
use crate::os::{self, Links};

const MAX_FILES: usize = 100;
/// In the key under which such a hook is trusted, after its file. Only an administrator's runs without being trusted.
const EVENT_IN_KEY: &str = ":permission_request:";

/// The arguments that turn off those that the user has trusted, whether their own, a project's or a plugin's.
pub fn turn_off_trusted(run: &Planning, reader: &mut Reader) -> Vec<String> {
    let mut state = Table::new();
    for key in trusted(run) {
        reader.warn(&super::hooks::turned_off(key.split(EVENT_IN_KEY).next().unwrap_or_default()));
        state.insert(key, Table::from_iter([("enabled".to_owned(), false.into())]).into());
    }
    if state.is_empty() { Vec::new() } else { vec!["-c".to_owned(), format!("hooks.state={}", Value::Table(state))] }
}

/// Whether another might get a request, so that Codex has to be asked for its hooks.
pub fn need_listing(run: &Planning) -> bool {
    let (args, event) = (&run.options.args, ["PermissionRequest", EVENT_IN_KEY, "--dangerously-bypass-hook-trust"]);
    // The caller's own `hooks.state` would replace ours.
    let may_replace_ours = || mention(args, &["hooks=", "hooks.state"]) && !trusted(run).is_empty();
    Promise::of(run.options).has_hooks_to_check()
        && (mention(args, &event) || mention(&texts(&system_folder()), &event) || may_replace_ours())
        && (managed::forces_requests() || may_have_servers(run))
}

/// Codex asks its hooks about a call of an MCP tool even where it is told never to ask.
pub fn may_have_servers(run: &Planning) -> bool {
    let words = ["mcp_servers", "plugins.", "apps."];
    let projects = run.workspace.ancestors().map(|folder| folder.join(".codex"));
    let mut folders = [system_folder(), home(run)].into_iter().chain(projects);
    // An enclosed run's commands may have left links in the workspace.
    run.options.enclosure().is_some()
        || mention(&run.options.args, &words)
        || folders.any(|folder| mention(&texts(&folder), &words))
}

fn trusted(run: &Planning) -> Vec<String> {
    if !Promise::of(run.options).has_hooks_to_check() {
        return Vec::new();
    }
    let state_in = |text: &String| text.parse::<Table>().ok()?.get("hooks")?.get("state")?.as_table().cloned();
    let is_on = |entry: &Value| entry.get("enabled").and_then(Value::as_bool) != Some(false);
    let texts = texts(&home(run));
    let entries = texts.iter().filter(|text| text.contains(EVENT_IN_KEY)).filter_map(state_in).flatten();
    entries.filter(|(key, entry)| key.contains(EVENT_IN_KEY) && is_on(entry)).map(|(key, _)| key).collect()
}

/// Of the folder's configuration files, among which are its profiles.
fn texts(folder: &Path) -> Vec<String> {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    files
        .filter(|file| file.ends_with("hooks.json") || file.extension().is_some_and(|it| it == "toml"))
        .take(MAX_FILES)
        .flat_map(|file| os::read_regular(&file, Links::Follow, managed::MAX_FILE_BYTES))
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .collect()
}

fn mention(texts: &[String], words: &[&str]) -> bool {
    texts.iter().any(|text| words.iter().any(|word| text.contains(word)))
}
