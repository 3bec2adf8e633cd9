//! Where, and under which names, a program is looked for.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::environment::Environment;

pub const PATH_WHEN_UNSET: &str = "/usr/bin:/bin";

/// An empty entry means the working directory.
pub fn search_folders(env: &Environment) -> impl Iterator<Item = PathBuf> {
    std::env::split_paths(env.get("PATH").unwrap_or(PATH_WHEN_UNSET.as_ref())).map(|folder| Path::new(".").join(folder))
}

pub fn program_names<'a>(name: &'a OsStr, _: &Environment) -> [&'a OsStr; 1] {
    [name]
}

/// The file that a path stands for.
pub fn program_at(path: &OsStr, _: &Environment, _cwd: Option<&Path>) -> PathBuf {
    path.into()
}

pub fn is_file(path: &Path) -> bool {
    path.is_file()
}
