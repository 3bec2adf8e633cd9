//! Files that somebody else may have planted, and files that nobody else may open.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use crate::os::Links;

pub use std::os::unix::fs::symlink;

/// A FIFO or a device might never open, or never end. One is refused at once, as `InvalidInput`.
pub fn open_regular(path: &Path, links: Links) -> io::Result<File> {
    let file = match links {
        Links::Follow => open_with(path, 0),
        Links::Refuse => open_with(path, libc::O_NOFOLLOW),
        Links::RefuseAll => open_without_links(path),
    }?;
    match file.metadata()?.file_type() {
        kind if kind.is_file() => Ok(file),
        kind if kind.is_dir() => Err(io::Error::new(ErrorKind::IsADirectory, "a folder, not a regular file")),
        _ => Err(io::Error::new(ErrorKind::InvalidInput, "not a regular file")),
    }
}

fn open_with(path: &Path, flags: i32) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK | flags).open(path)
}

#[cfg(target_os = "linux")]
fn open_without_links(path: &Path) -> io::Result<File> {
    use nix::fcntl::{AT_FDCWD, OFlag, OpenHow, ResolveFlag, openat2};
    let how = OpenHow::new().flags(OFlag::O_NONBLOCK | OFlag::O_CLOEXEC).resolve(ResolveFlag::RESOLVE_NO_SYMLINKS);
    Ok(openat2(AT_FDCWD, path, how)?.into())
}

#[cfg(target_os = "macos")]
fn open_without_links(path: &Path) -> io::Result<File> {
    open_with(path, libc::O_NOFOLLOW_ANY)
}

/// Absolute, and without links.
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    path.as_ref().canonicalize()
}

/// As `real_path`. The dot makes it fail for a file.
pub fn real_folder(path: &Path) -> io::Result<PathBuf> {
    path.join(".").canonicalize()
}

/// For writing a file that only its owner can open. A FIFO that nobody reads is an error, and no wait.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.write(true).mode(0o600).custom_flags(libc::O_NONBLOCK);
    options
}

/// For making folders that only their owner can enter.
pub fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

pub fn is_private_folder(found: &Metadata) -> bool {
    found.is_dir() && found.uid() == super::user::user_id() && found.mode() & 0o777 == 0o700
}

/// Whether the host may execute a file, or enter a folder.
pub fn check_executable(path: &Path) -> io::Result<()> {
    Ok(access(path, AccessFlags::X_OK)?)
}

pub fn is_writable(path: &Path) -> bool {
    access(path, AccessFlags::W_OK).is_ok()
}

pub fn has_execute_bit(metadata: &Metadata) -> bool {
    metadata.mode() & 0o111 != 0
}

/// Tells a file from another that takes its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|metadata| Self(metadata.dev(), metadata.ino()))
    }
}
