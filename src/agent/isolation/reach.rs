//! Which files an enclosed agent can write, read and not see.

use std::path::{Path, PathBuf};

use super::paths::resolve;
use super::user_files::private_places;
use super::{Conventions, IsolationError};
use crate::process::{Environment, StartError};
use crate::sandbox::{self, Policy};

/// Its paths are real, but for one of the caller's that does not exist, which the sandbox will refuse by name.
pub struct Reach {
    /// The workspace, and `directories`.
    folders: Vec<PathBuf>,
    write: Vec<PathBuf>,
    read: Vec<PathBuf>,
    hide: Vec<PathBuf>,
}

impl Reach {
    pub fn new(
        policy: &Policy,
        workspace: &Path,
        directories: &[PathBuf],
        may_edit: bool,
    ) -> Result<Self, IsolationError> {
        sandbox::refuse_planted_links(policy, workspace).map_err(StartError::from)?;
        let real = |path: &PathBuf| {
            let path = policy.locate(path, workspace);
            path.canonicalize().unwrap_or(path)
        };
        let all = |paths: &[PathBuf]| paths.iter().map(real).collect::<Vec<_>>();
        let folders = [directories, &[workspace.to_owned()]].concat();
        let mut write =
            policy.write.as_deref().map_or_else(|| folders.clone(), |own| [&all(own), directories].concat());
        if !may_edit {
            write.retain(|path| !folders.iter().any(|folder| path.starts_with(folder)));
            if let Some(path) = write.iter().find(|path| folders.iter().any(|folder| folder.starts_with(path))) {
                return Err(IsolationError::WritesWorkspace(path.clone()));
            }
        }
        let unwritten = folders.iter().filter(|folder| !write.iter().any(|path| folder.starts_with(path)));
        let shown = all(&policy.read).into_iter().chain(unwritten.cloned()).collect();
        Ok(Self { write, read: shown, hide: all(&policy.hide), folders })
    }

    /// Gives its real path. A folder that the agent works in stays visible within it.
    pub fn hide(&mut self, role: &'static str, path: &Path) -> Result<PathBuf, IsolationError> {
        let (given, path) = (std::path::absolute(path), resolve(role, path)?);
        if self.folders.contains(&path) {
            return Err(IsolationError::HidesNeeded { role, needed: "the workspace", needed_path: path.clone(), path });
        }
        // The sandbox pins the links on the way, which could otherwise be made to lead elsewhere for the next run.
        self.hide.extend(given.into_iter().chain([path.clone()]));
        Ok(path)
    }

    /// The sandbox knows those of the host's home, but not those of a home that the run's `env` names.
    pub fn hide_usual_places(&mut self, all: &[&Conventions], env: &Environment) {
        for path in sandbox::usual_places([env, env]).into_iter().chain(private_places(all, env)) {
            let Ok(real) = path.canonicalize() else { continue };
            let leads_up = path != real && path.starts_with(&real);
            // Another run may remove its folder of logins at any moment, and a path that is gone cannot be hidden.
            let is_passing = real.file_name().is_some_and(|name| name.to_string_lossy().starts_with("hostrun-"));
            let is_system = ["/dev", "/proc", "/sys"].iter().any(|folder| real.starts_with(folder));
            if !(leads_up
                || is_passing
                || is_system
                || self.read.contains(&real)
                || self.write.contains(&real)
                || self.folders.contains(&real))
            {
                self.hide.push(real);
            }
        }
    }

    pub fn show(&mut self, real: PathBuf) {
        if !self.hide.contains(&real) {
            self.read.push(real);
        }
    }

    /// Whether a command of this run, or of an earlier one with more access, could have put something there.
    pub fn could_be_planted(&self, path: &Path) -> bool {
        let real = path.parent().and_then(|parent| parent.canonicalize().ok());
        real.is_some_and(|real| self.is_in_sight(&real))
    }

    /// Whether a real path lies where the agent works.
    pub fn is_in_sight(&self, real: &Path) -> bool {
        self.folders.iter().chain(&self.write).any(|folder| real.starts_with(folder))
    }

    /// For a path that is going to be written.
    pub fn refuse_links(&self, (role, path): (&'static str, &Path)) -> Result<(), IsolationError> {
        let link = path.ancestors().find(|step| step.is_symlink() && self.could_be_planted(step));
        link.map_or(Ok(()), |link| Err(IsolationError::PlantedLink { role, link: link.into() }))
    }

    pub fn apply(self, policy: &mut Policy) {
        // The caller's own are kept as they were written, since the sandbox also pins the links in them.
        policy.hide.extend(self.hide.into_iter().skip(policy.hide.len()));
        (policy.write, policy.read) = (Some(self.write), self.read);
    }
}
