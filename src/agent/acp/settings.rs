//! Reads an agent's own settings, which are JSON with comments.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agent::error::AgentError;
use crate::os::{self, Links};
use crate::process::Environment;

const MAX_FILE_BYTES: usize = 16 * 1024 * 1024;
const MAX_FOLDER_ENTRIES: usize = 100_000;

pub fn unreadable(path: &Path, cause: impl ToString) -> AgentError {
    let source = io::Error::new(ErrorKind::InvalidData, cause.to_string());
    AgentError::File { action: "read", path: path.to_owned(), source }
}

/// `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, AgentError> {
    match os::read_regular(path, Links::Follow, MAX_FILE_BYTES + 1) {
        Ok(bytes) if bytes.len() > MAX_FILE_BYTES => {
            Err(unreadable(path, format!("it has over {MAX_FILE_BYTES} bytes")))
        }
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(source) => Err(AgentError::File { action: "read", path: path.to_owned(), source }),
    }
}

/// Always an object, which is empty if there is no such file.
pub fn read(path: &Path) -> Result<Value, AgentError> {
    let text = read_text(path)?.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| "{}".to_owned());
    parse(&text).ok_or_else(|| unreadable(path, "it is not a JSON object"))
}

/// An object, which may have comments and trailing commas.
pub fn parse(text: &str) -> Option<Value> {
    let options = jsonc_parser::ParseOptions::default();
    jsonc_parser::parse_to_serde_value::<Value>(text, &options).ok().filter(Value::is_object)
}

pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

pub fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// In order, and none if it cannot be listed.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let found = folder.read_dir().into_iter().flatten().take(MAX_FOLDER_ENTRIES).flatten();
    let mut paths: Vec<_> = found.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

pub fn path_in(env: &Environment, variable: &str) -> Option<PathBuf> {
    env.get(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn home(env: &Environment) -> PathBuf {
    path_in(env, os::HOME_VARIABLE).or_else(std::env::home_dir).unwrap_or_default()
}

/// For a path in a setting, which may begin with a tilde.
pub fn resolve(path: &Path, home: &Path, workspace: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| workspace.join(path), |rest| home.join(rest))
}

/// Whether the file sets a hook for one of the `events`, which are in lower case. In a file that is not JSON, any
/// mention counts.
pub fn has_hook(path: &Path, events: &[&str]) -> bool {
    let Ok(Some(text)) = read_text(path) else { return false };
    let lowered = text.to_ascii_lowercase();
    parse(&text).map_or_else(|| events.iter().any(|event| lowered.contains(event)), |all| sets_hook(&all, events))
}

fn sets_hook(object: &Value, events: &[&str]) -> bool {
    entries(object).any(|(key, value)| match value {
        Value::Array(hooks) => !hooks.is_empty() && events.contains(&key.to_ascii_lowercase().as_str()),
        other => sets_hook(other, events),
    })
}
