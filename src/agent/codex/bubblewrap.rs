//! Finds the bubblewrap that Codex's sandbox would use, without starting Codex.

use std::path::{Path, PathBuf};

use super::profile::install_roots;
use crate::process::{Settings, find_program};

const BUNDLED: &str = "codex-resources/bwrap";

pub fn find(binary: &Path, workspace: &Path, settings: &Settings) -> Option<PathBuf> {
    let locate = |name: &Path| workspace.join(find_program(name, settings).ok()?).canonicalize().ok();
    // It is going to run unconfined, so one that an agent could have written will not do.
    locate("bwrap".as_ref()).filter(|path| !path.starts_with(workspace)).or_else(|| bundled(&locate(binary)?))
}

/// It lies near the program, which npm installs in a package for the platform.
fn bundled(binary: &Path) -> Option<PathBuf> {
    let children = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let roots = install_roots(binary).ok()?.into_iter().filter(|root| root.iter().any(|part| part == "@openai"));
    let scopes = roots.flat_map(|root| [root.join("codex/node_modules/@openai"), root]);
    let packages = scopes.flat_map(|scope| children(scope.clone()).chain([scope]));
    let targets = packages.flat_map(|package| children(package.join("vendor")));
    let beside = binary.ancestors().skip(1).take(2).map(Path::to_path_buf);
    beside.chain(targets).map(|folder| folder.join(BUNDLED)).find(|path| path.is_file())
}
