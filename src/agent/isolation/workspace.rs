//! Removes the empty folders that the sandboxes leave in a workspace.
//!
//! They are mount points, and removing one lifts the mount in any sandbox that still runs. So the runs in a workspace,
//! of this host or another, tell each other of themselves through locks on the folder itself. That writes nothing, and
//! a host that dies holds nothing. Byte 0 says "in use", and byte `n` says "placeholder `n` is not the user's".

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use super::IsolationError;
use crate::os;

/// Children come before their parents. Hosts of other releases know each by its place, so add only at the end.
const PLACEHOLDERS: [&str; 6] = [".claude/.cc-writes", ".claude", ".codex", ".agents", ".aws", ".git"];

const IN_USE: u8 = 0;

/// A run holds the turn for microseconds. Someone else's `flock` on the folder is waited out no longer than this.
const TURN_WAIT_MS: u32 = 200;

/// One run's use of a workspace. Take it before the CLI starts, and drop it once the tree is gone.
#[derive(Debug)]
pub struct WorkspaceLease {
    path: PathBuf,
    folder: File,
    ours: Vec<&'static str>,
}

impl WorkspaceLease {
    pub fn take(workspace: &Path) -> Result<Self, IsolationError> {
        let folder = File::open(workspace.join(".")).map_err(|cause| IsolationError::Unresolved {
            role: "the workspace",
            path: workspace.into(),
            cause,
        })?;
        let turn = Turn::wait(&folder);
        os::hold_byte(&folder, IN_USE);
        let mut ours = Vec::new();
        for (byte, name) in (IN_USE + 1..).zip(PLACEHOLDERS) {
            let absent = workspace.join(name).symlink_metadata().is_err_and(|e| e.kind() == ErrorKind::NotFound);
            if absent || os::is_byte_held_elsewhere(&folder, byte) {
                os::hold_byte(&folder, byte);
                ours.push(name);
            }
        }
        drop(turn);
        Ok(Self { path: workspace.into(), folder, ours })
    }
}

impl Drop for WorkspaceLease {
    fn drop(&mut self) {
        let _turn = Turn::wait(&self.folder);
        os::release_bytes(&self.folder);
        if os::is_byte_held_elsewhere(&self.folder, IN_USE) {
            return;
        }
        for name in &self.ours {
            // A tool may have made `.claude` a link to somewhere else.
            let through_link = Path::new(name).parent().is_some_and(|parent| self.path.join(parent).is_symlink());
            if !through_link {
                // It fails on a folder with anything in it, which is the agent's work.
                let _ = fs::remove_dir(self.path.join(name));
            }
        }
    }
}

/// Keeps one run from starting while another is half way through removing.
struct Turn<'a>(&'a File);

impl<'a> Turn<'a> {
    fn wait(folder: &'a File) -> Self {
        for _ in 0..TURN_WAIT_MS {
            match folder.try_lock() {
                Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(1)),
                Ok(()) | Err(TryLockError::Error(_)) => break,
            }
        }
        Self(folder)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn make(workspace: &Path, names: &[&str]) {
        for name in names {
            fs::create_dir_all(workspace.join(name)).unwrap();
        }
    }

    fn list(workspace: &Path) -> Vec<String> {
        let mut names: Vec<_> =
            workspace.read_dir().unwrap().map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn only_new_and_empty_placeholders_go() {
        let workspace = tempfile::tempdir().unwrap();
        make(workspace.path(), &[".aws"]);
        let lease = WorkspaceLease::take(workspace.path()).unwrap();
        make(workspace.path(), &[".claude/.cc-writes", ".codex", ".agents/skills", "other"]);
        drop(lease);
        assert_eq!(list(workspace.path()), [".agents", ".aws", "other"]);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn the_last_run_removes_what_the_first_left() {
        let workspace = tempfile::tempdir().unwrap();
        let first = WorkspaceLease::take(workspace.path()).unwrap();
        make(workspace.path(), &[".codex"]);
        let second = WorkspaceLease::take(workspace.path()).unwrap();
        drop(first);
        assert_eq!(list(workspace.path()), [".codex"]);
        drop(second);
        assert!(list(workspace.path()).is_empty());
    }

    #[test]
    fn a_link_is_not_followed() {
        let (workspace, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        make(elsewhere.path(), &[".cc-writes"]);
        let lease = WorkspaceLease::take(workspace.path()).unwrap();
        os::symlink(elsewhere.path(), workspace.path().join(".claude")).unwrap();
        drop(lease);
        assert_eq!(list(elsewhere.path()), [".cc-writes"]);
    }
}
