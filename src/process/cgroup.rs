//! A cgroup v2 leaf under the host's own cgroup, for one tree.

use std::ffi::{CStr, CString, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::StartError;
use super::error::{describe, is_shortage};

/// Removed on drop, if it is empty.
#[derive(Debug)]
pub(super) struct Leaf {
    path: PathBuf,
    c_path: CString,
}

impl Leaf {
    pub fn create() -> Result<Self, StartError> {
        let parent = own_cgroup()
            .map_err(|error| unavailable("the host's own cannot be read", error))?
            .ok_or_else(|| StartError::NoCgroup { why: "no cgroup v2 hierarchy is mounted".to_owned() })?;
        let path = parent.join(format!("hostrun-{}-{}", std::process::id(), uuid::Uuid::new_v4().simple()));
        fs::create_dir(&path)
            .map_err(|error| unavailable(&format!("none can be made in {}", parent.display()), error))?;
        let leaf = Self { c_path: CString::new(path.as_os_str().as_bytes()).unwrap_or_default(), path };
        if !leaf.path.join("cgroup.kill").exists() {
            return Err(StartError::NoCgroup { why: "this kernel has no cgroup.kill (Linux 5.14)".to_owned() });
        }
        Ok(leaf)
    }

    pub fn path(&self) -> &CStr {
        &self.c_path
    }

    pub fn procs_file(&self) -> CString {
        CString::new([self.c_path.as_bytes(), b"/cgroup.procs"].concat()).unwrap_or_default()
    }

    pub fn members(&self) -> Vec<i32> {
        let procs = fs::read_to_string(self.path.join("cgroup.procs")).unwrap_or_default();
        procs.lines().filter_map(|pid| pid.parse().ok()).collect()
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

fn own_cgroup() -> io::Result<Option<PathBuf>> {
    if !cfg!(target_os = "linux") {
        return Ok(None);
    }
    Ok(locate(&fs::read("/proc/self/cgroup")?, &fs::read("/proc/self/mountinfo")?))
}

/// A mount may show only a part of the hierarchy, as in a container.
fn locate(memberships: &[u8], mounts: &[u8]) -> Option<PathBuf> {
    let own = memberships.split(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(b"0::"))?;
    let own = PathBuf::from(OsString::from_vec(own.to_vec()));
    mounts.split(|byte| *byte == b'\n').find_map(|line| {
        let mut fields = line.split(|byte| *byte == b' ');
        let (root, mount_point) = (unescape(fields.nth(3)?), unescape(fields.next()?));
        let kind = fields.skip_while(|field| *field != b"-").nth(1)?;
        let within = own.strip_prefix(root).ok().filter(|within| kind == b"cgroup2" && !within.starts_with(".."))?;
        Some(mount_point.join(within))
    })
}

/// `mountinfo` writes a space as `\040`.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|byte| *byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (octal, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        bytes.extend(str::from_utf8(octal).ok().and_then(|octal| u8::from_str_radix(octal, 8).ok()));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_host_under_a_hybrid_or_partial_mount() {
        let mounts = b"30 24 0:26 / /sys/fs/cgroup/pids rw shared:9 - cgroup cgroup rw,pids\n\
                       31 24 0:27 /other /mnt/other rw - cgroup2 cgroup2 rw\n\
                       32 24 0:27 /pod /mnt/my\\040groups rw shared:10 master:2 - cgroup2 cgroup2 rw\n";
        assert_eq!(locate(b"3:pids:/x\n0::/pod/app\n", mounts), Some("/mnt/my groups/app".into()));
        assert_eq!(locate(b"0::/elsewhere\n", mounts), None);
        assert_eq!(locate(b"3:pids:/x\n", mounts), None);
    }
}
