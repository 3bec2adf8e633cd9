//! Where the user's CLIs keep things, and the reading of their settings.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{Conventions, IsolationError};
use crate::os::{self, Links, account_home};
use crate::process::Environment;

/// `~/.claude.json` grows with every project.
const MAX_SETTINGS_BYTES: usize = 64 * 1024 * 1024;

/// Of macOS and of GNOME, in the user's home.
const KEYRINGS: [&str; 2] = ["Library/Keychains", ".local/share/keyrings"];

/// The CLIs' homes and the keyrings, by the run's environment, by the host's and by the user database. Not all exist.
pub fn private_places(all: &[&Conventions], env: &Environment) -> Vec<PathBuf> {
    let paths = |name: &str| [env.get(name).map(PathBuf::from), std::env::var_os(name).map(PathBuf::from)];
    let names: Vec<_> = all.iter().flat_map(|cli| cli.home_paths).chain(&KEYRINGS).collect();
    let users = paths("HOME").into_iter().chain([account_home()]).flatten();
    let usual = users.flat_map(|home| names.iter().map(move |name| home.join(name)));
    usual.chain(all.iter().filter_map(|cli| cli.home_variable).flat_map(paths).flatten()).collect()
}

pub fn path_in(env: &Environment, name: &str) -> Option<PathBuf> {
    env.get(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn user_home(env: &Environment) -> PathBuf {
    path_in(env, os::HOME_VARIABLE).or_else(account_home).unwrap_or_default()
}

pub fn cli_home(conventions: &Conventions, env: &Environment) -> PathBuf {
    let named = conventions.home_variable.and_then(|name| path_in(env, name));
    named.unwrap_or_else(|| user_home(env).join(conventions.home_paths[0]))
}

/// A file's text, or `None` if it is missing or has none of the `words` with which it could name a login.
///
/// A flaw in a file that has none of them is no reason to refuse a run.
pub fn read_settings(file: &Path, words: &[&str]) -> Result<Option<String>, IsolationError> {
    let unreadable = |cause: io::Error| IsolationError::settings(file, format!("cannot be read: {cause}"));
    // Containers put a folder or /dev/null in the place of a file that is not wanted.
    if file.metadata().is_ok_and(|found| found.is_dir())
        || file.canonicalize().is_ok_and(|real| real == Path::new("/dev/null"))
    {
        return Ok(None);
    }
    let bytes = match os::read_regular(file, Links::Follow, MAX_SETTINGS_BYTES + 1) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        read => read.map_err(unreadable)?,
    };
    if bytes.len() > MAX_SETTINGS_BYTES {
        return Err(IsolationError::settings(file, format!("is larger than {MAX_SETTINGS_BYTES} bytes")));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    Ok(words.iter().any(|word| text.contains(word)).then(|| text.into_owned()))
}
