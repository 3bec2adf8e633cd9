//! A cgroup v2 leaf under the host's own cgroup, for one tree.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::os::unix::sys::own_cgroup;
use crate::os::{describe, is_shortage};
use crate::process::StartError;

/// Removed on drop, if it is empty.
#[derive(Debug)]
pub(super) struct Leaf {
    path: PathBuf,
}

impl Leaf {
    pub fn create() -> Result<Self, StartError> {
        let parent = own_cgroup()
            .map_err(|error| unavailable("the host's own cannot be read", error))?
            .ok_or_else(|| StartError::NoCgroup { why: "no cgroup v2 hierarchy is mounted".to_owned() })?;
        let path = parent.join(format!("hostrun-{}-{}", std::process::id(), uuid::Uuid::new_v4().simple()));
        fs::create_dir(&path)
            .map_err(|error| unavailable(&format!("none can be made in {}", parent.display()), error))?;
        let leaf = Self { path };
        if !leaf.path.join("cgroup.kill").exists() {
            return Err(StartError::NoCgroup { why: "this kernel has no cgroup.kill (Linux 5.14)".to_owned() });
        }
        Ok(leaf)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn members(&self) -> Vec<i32> {
        members_of(&self.path)
    }

    pub fn kill(&self) {
        let _ = fs::write(self.path.join("cgroup.kill"), "1");
    }

    pub fn is_empty(&self) -> bool {
        match fs::read_to_string(self.path.join("cgroup.events")) {
            Ok(events) => events.lines().any(|line| line == "populated 0"),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }
}

impl Drop for Leaf {
    fn drop(&mut self) {
        remove_tree(&self.path);
    }
}

pub(super) fn members_of(cgroup: &Path) -> Vec<i32> {
    let procs = fs::read_to_string(cgroup.join("cgroup.procs")).unwrap_or_default();
    procs.lines().filter_map(|pid| pid.parse().ok()).collect()
}

/// A command may have made cgroups of its own inside the leaf.
fn remove_tree(cgroup: &Path) {
    if fs::remove_dir(cgroup).is_err() {
        let entries = fs::read_dir(cgroup).into_iter().flatten().flatten();
        for inner in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
            remove_tree(&inner.path());
        }
        let _ = fs::remove_dir(cgroup);
    }
}

pub(super) fn unavailable(problem: &str, source: io::Error) -> StartError {
    if is_shortage(&source) {
        return StartError::System { action: "make a cgroup", source };
    }
    StartError::NoCgroup { why: format!("{problem}: {}", describe(&source)) }
}
