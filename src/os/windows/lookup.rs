//! Where, and under which names, a program is looked for.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::environment::Environment;

pub const PATH_WHEN_UNSET: &str = "the host's PATH";

/// All that can be started. `PATHEXT` also lists scripts, which only Explorer's associations can open.
const EXTENSIONS: [&str; 4] = [".com", ".exe", ".bat", ".cmd"];

/// Never the working folder, nor one within it: a repository could plant any program there.
pub fn search_folders(env: &Environment) -> impl Iterator<Item = PathBuf> {
    let path = env.get("PATH").map(OsString::from).or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect::<Vec<_>>().into_iter()
}

/// In the order of `PATHEXT`. A file without an extension is never one: npm puts a script for `sh` under that name.
pub fn program_names(name: &OsStr, env: &Environment) -> Vec<OsString> {
    let lowercase = |text: &OsStr| text.to_string_lossy().to_ascii_lowercase();
    if EXTENSIONS.iter().any(|extension| lowercase(name).ends_with(extension)) {
        return vec![name.to_owned()];
    }
    let listed = env.get("PATHEXT").filter(|listed| !listed.is_empty()).map_or_else(|| EXTENSIONS.join(";"), lowercase);
    let extensions = listed.split(';').map(str::trim).filter(|extension| EXTENSIONS.contains(extension));
    extensions.map(|extension| [name, extension.as_ref()].into_iter().collect()).collect()
}

/// The file that a path stands for: it too may leave out its extension.
pub fn program_at(path: &OsStr, env: &Environment, cwd: Option<&Path>) -> PathBuf {
    let exists = |name: &OsString| is_file(&cwd.unwrap_or(Path::new("")).join(name));
    program_names(path, env).into_iter().find(exists).unwrap_or_else(|| path.into()).into()
}

/// The alias of a Store app, such as `pwsh.exe` or `python.exe`, can be started though it cannot be followed.
pub fn is_file(path: &Path) -> bool {
    path.is_file() || path.symlink_metadata().is_ok_and(|found| found.is_file())
}
