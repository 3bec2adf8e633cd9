//! Which paths an isolated run's tools may not read, and which of the workspace they may not change.

use std::path::{Path, PathBuf};

use super::IsolationError;
use super::paths::resolve;

/// Every path is real.
#[derive(Clone, Debug)]
pub struct Boundary {
    pub workspace: PathBuf,
    pub hidden: Vec<PathBuf>,
    /// What lies in a folder or file of such a name is run or obeyed by Git or a CLI, outside the sandbox.
    pub trusted_names: Vec<&'static str>,
    /// The CLI's own files, which run outside the sandbox.
    program: Vec<PathBuf>,
}

impl Boundary {
    /// `program` has the CLI's other folders.
    pub fn new(workspace: &Path, binary: &Path, mut program: Vec<PathBuf>) -> Result<Self, IsolationError> {
        let workspace = resolve("the workspace", workspace)?;
        program.push(resolve("binary", binary)?);
        Ok(Self { workspace, hidden: Vec::new(), trusted_names: vec![".git"], program })
    }

    /// Hides a path that the caller named, and gives its real path.
    pub fn hide(&mut self, role: &'static str, path: &Path) -> Result<PathBuf, IsolationError> {
        let path = resolve(role, path)?;
        if let Some((needed, needed_path)) = self.needed().find(|(_, needed)| needed.starts_with(&path)) {
            return Err(IsolationError::HidesNeeded { role, path, needed, needed_path: needed_path.into() });
        }
        self.hidden.push(path.clone());
        Ok(path)
    }

    /// Hides one of the user's CLI homes, if it exists. The CLIs install themselves and keep worktrees in those, so
    /// the way to the workspace and to the CLI stays open.
    pub fn hide_home(&mut self, home: &Path) {
        let Ok(home) = home.canonicalize() else { return };
        let is_beside_program = |path: &Path| self.program.iter().any(|file| file.parent() == Some(path));
        if !self.needed().any(|(_, needed)| needed.starts_with(&home)) {
            self.hidden.push(home);
        } else if home != self.workspace && !is_beside_program(&home) {
            for entry in home.read_dir().into_iter().flatten().flatten() {
                if !entry.path().is_symlink() && !self.program.contains(&entry.path()) {
                    self.hide_home(&entry.path());
                }
            }
        }
    }

    pub fn is_hidden(&self, path: &Path) -> bool {
        self.hidden.iter().any(|hidden| path.starts_with(hidden))
    }

    /// Whether a real path is an ordinary one of the workspace.
    pub fn may_write(&self, real: &Path) -> bool {
        let Ok(inside) = real.strip_prefix(&self.workspace) else { return false };
        let is_trusted =
            inside.iter().any(|part| self.trusted_names.iter().any(|name| part.eq_ignore_ascii_case(name)));
        !is_trusted && !self.is_hidden(real) && !self.read_only().iter().any(|path| real.starts_with(path))
    }

    /// The CLI's files in the workspace, as with a local `npm install`.
    pub fn read_only(&self) -> Vec<PathBuf> {
        self.program.iter().filter(|path| path.starts_with(&self.workspace) && !self.is_hidden(path)).cloned().collect()
    }

    fn needed(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let program = self.program.iter().map(|path| ("the CLI", path.as_path()));
        [("the workspace", self.workspace.as_path())].into_iter().chain(program)
    }
}
