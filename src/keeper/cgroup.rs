//! The command's cgroup leaf. The host makes it; the keeper removes it, because the host may be dead by then.

use core::ffi::CStr;

use crate::sys::{Errno, Fd};

const MAX_NAME_BYTES: usize = 256;

/// How deep a command's own cgroups, made inside the leaf, are followed.
const MAX_DEPTH: u8 = 16;

/// For [`join`], if `path` names a leaf.
pub fn open_to_join(path: &CStr) -> Result<Option<Fd>, Errno> {
    (!path.is_empty()).then(|| Fd::open_folder(path)?.open_to_write(c"cgroup.procs")).transpose()
}

/// Moves the calling process into the leaf.
pub fn join(members: &Fd) -> Result<(), Errno> {
    members.write(b"0")
}

pub struct Leaf {
    parent: Fd,
    name: [u8; MAX_NAME_BYTES],
}

impl Leaf {
    pub fn open(path: &CStr) -> Option<Self> {
        let last = path.to_bytes().rsplit(|byte| *byte == b'/').next().filter(|last| !last.is_empty())?;
        let mut name = [0; MAX_NAME_BYTES];
        name.get_mut(..last.len())?.copy_from_slice(last);
        Some(Self { parent: Fd::open_folder(path).ok()?.open(c"..").ok()?, name })
    }

    pub fn remove(self) {
        if let Ok(name) = CStr::from_bytes_until_nul(&self.name) {
            remove_tree(&self.parent, name, MAX_DEPTH);
        }
    }
}

fn remove_tree(parent: &Fd, name: &CStr, depth: u8) {
    if parent.remove_folder(name).is_ok() || depth == 0 {
        return;
    }
    if let Ok(folder) = parent.open(name) {
        folder.each_subfolder(&mut |inner| remove_tree(&folder, inner, depth - 1));
    }
    let _ = parent.remove_folder(name);
}
