//! The files that a CLI runs from, which must be visible even if they lie in /tmp or in a hidden home.

use std::path::{Path, PathBuf};

use super::IsolatedCli;
use crate::os::{self, Links};
use crate::process::{Settings, find_program};

const MAX_SHEBANG_BYTES: usize = 256;

/// Each is real. A link that `could_be_planted` is not followed, since it would open whatever it leads to.
pub fn files(
    cli: &dyn IsolatedCli,
    binary: &Path,
    settings: &Settings,
    could_be_planted: impl Fn(&Path) -> bool,
) -> Vec<PathBuf> {
    let is_trusted = |path: &Path| !path.ancestors().any(&could_be_planted);
    let mut found = Vec::new();
    if let Some(real) = Some(binary).filter(|path| is_trusted(path)).and_then(|path| path.canonicalize().ok()) {
        // A package needs those beside it. A launcher script may have its packages next to it.
        let packages = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        found.push(packages.map_or_else(|| real.with_file_name("node_modules"), PathBuf::from));
        found.extend(cli.installation(&real));
        found.extend(interpreter(&real, settings));
        found.push(real);
    }
    found.retain(|path| is_trusted(path));
    found.into_iter().filter_map(|path| path.canonicalize().ok()).collect()
}

fn interpreter(script: &Path, settings: &Settings) -> Option<PathBuf> {
    let head = os::read_regular(script, Links::Refuse, MAX_SHEBANG_BYTES).ok()?;
    let line = String::from_utf8_lossy(head.strip_prefix(b"#!")?);
    let name =
        line.lines().next()?.split_whitespace().find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    find_program(name, settings).ok().filter(|path| path.is_absolute())
}
