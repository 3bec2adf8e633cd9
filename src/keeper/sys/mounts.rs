//! Mounts, and the files that they are placed on. It needs Linux 5.12.

use core::ffi::CStr;

use super::fd::{AT_FDCWD, O_CLOEXEC, O_PATH};
use super::{Call, Errno, Fd, call};

const AT_EMPTY_PATH: usize = 0x1000;
const AT_RECURSIVE: usize = 0x8000;

// A mount's attributes. The flags of `mount` have the same values.
const READ_ONLY: u64 = 1;
const NO_SETUID: u64 = 2;
const NO_DEVICES: u64 = 4;

/// Follows no link, since another sandbox may be able to write the path. If it is itself a link, that link is opened.
pub fn locate(path: &CStr) -> Result<Fd, Errno> {
    const RESOLVE_NO_SYMLINKS: u64 = 4;
    let how = [(O_PATH | super::arch::O_NOFOLLOW | O_CLOEXEC) as u64, 0, RESOLVE_NO_SYMLINKS];
    // SAFETY: reads a terminated string, and one `open_how`, which is three 64-bit numbers.
    unsafe { call(Call::OpenAt2, [AT_FDCWD, path.as_ptr() as usize, &raw const how as usize, size_of_val(&how)]) }
        .map(Fd)
}

pub fn make_private() -> Result<(), Errno> {
    const MS_REC_AND_PRIVATE: usize = 0x4000 | 0x4_0000;
    // SAFETY: reads a terminated string.
    unsafe { call(Call::Mount, [0, c"/".as_ptr() as usize, 0, MS_REC_AND_PRIVATE]) }.map(drop)
}

pub fn take(path: &CStr, writable: bool, devices: bool) -> Result<Fd, Errno> {
    const OPEN_TREE_CLONE: usize = 1;
    let (source, flags) = (locate(path)?, OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
    // SAFETY: reads a terminated string.
    let tree = Fd(unsafe { call(Call::OpenTree, [source.0, c"".as_ptr() as usize, flags]) }?);
    let attributes = NO_SETUID | if writable { 0 } else { READ_ONLY } | if devices { 0 } else { NO_DEVICES };
    set(&tree, AT_RECURSIVE, attributes).map(|()| tree)
}

pub fn place(tree: &Fd, path: &CStr) -> Result<(), Errno> {
    const BOTH_PATHS_EMPTY: usize = 0x4 | 0x40;
    let (target, empty) = (locate(path)?, c"".as_ptr() as usize);
    // SAFETY: reads two terminated strings.
    unsafe { call(Call::MoveMount, [tree.0, empty, target.0, empty, BOTH_PATHS_EMPTY]) }.map(drop)
}

pub fn seal_all() -> Result<(), Errno> {
    set(&locate(c"/")?, AT_RECURSIVE, READ_ONLY | NO_SETUID | NO_DEVICES)
}

pub fn seal(path: &CStr) -> Result<(), Errno> {
    set(&locate(path)?, 0, READ_ONLY)
}

fn set(mount: &Fd, flags: usize, attributes: u64) -> Result<(), Errno> {
    let change = [attributes, 0, 0, 0];
    let arguments =
        [mount.0, c"".as_ptr() as usize, AT_EMPTY_PATH | flags, &raw const change as usize, size_of_val(&change)];
    // SAFETY: reads a terminated string, and one `mount_attr`, which is four 64-bit numbers.
    unsafe { call(Call::MountSetAttr, arguments) }.map(drop)
}

pub fn mount(path: &CStr, kind: &CStr, options: &CStr) -> Result<(), Errno> {
    const NO_EXEC: u64 = 8;
    let flags = match kind.to_bytes() {
        b"tmpfs" => NO_SETUID | NO_DEVICES,
        b"devpts" => NO_SETUID | NO_EXEC,
        _ => NO_SETUID | NO_DEVICES | NO_EXEC,
    };
    drop(locate(path)?);
    let [path, kind, options] = [path, kind, options].map(|string| string.as_ptr() as usize);
    // SAFETY: reads four terminated strings.
    unsafe { call(Call::Mount, [kind, path, kind, flags as usize, options]) }.map(drop)
}

pub fn make_folder(path: &CStr, mode: usize) -> Result<(), Errno> {
    // SAFETY: reads a terminated string.
    unsafe { call(Call::MkdirAt, [AT_FDCWD, path.as_ptr() as usize, mode]) }.map(drop)
}

pub fn make_file(path: &CStr, mode: usize) -> Result<(), Errno> {
    const S_IFREG: usize = 0o100_000;
    // SAFETY: reads a terminated string.
    unsafe { call(Call::MknodAt, [AT_FDCWD, path.as_ptr() as usize, S_IFREG | mode]) }.map(drop)
}

pub fn make_link(path: &CStr, target: &CStr) -> Result<(), Errno> {
    // SAFETY: reads two terminated strings.
    unsafe { call(Call::SymlinkAt, [target.as_ptr() as usize, AT_FDCWD, path.as_ptr() as usize]) }.map(drop)
}

impl Fd {
    pub fn is_on_read_only_mount(&self) -> Result<bool, Errno> {
        const FLAGS_AT: usize = 10;
        let mut facts = [0_u64; 15];
        // SAFETY: writes one `statfs`, which is fifteen 64-bit numbers.
        unsafe { call(Call::FstatFs, [self.0, &raw mut facts as usize]) }.map(|_| facts[FLAGS_AT] & READ_ONLY != 0)
    }
}
