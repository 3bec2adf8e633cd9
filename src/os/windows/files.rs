//! Files that somebody else may have planted, and paths as programs take them.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::{ERROR_DIRECTORY, ERROR_STOPPED_ON_SYMLINK};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT};

use super::sys;
use crate::os::Links;

/// A pipe or a device might never end. One is refused at once, as `InvalidInput`.
pub fn open_regular(path: &Path, links: Links) -> io::Result<File> {
    let is_a_link = || io::Error::from_raw_os_error(ERROR_STOPPED_ON_SYMLINK.cast_signed());
    if links == Links::RefuseAll && path.ancestors().any(Path::is_symlink) {
        return Err(is_a_link());
    }
    let flags = if links == Links::Follow { 0 } else { FILE_FLAG_OPEN_REPARSE_POINT };
    let file = File::options().read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags).open(path)?;
    if !sys::is_on_disk(&file) {
        return Err(io::Error::new(ErrorKind::InvalidInput, "not a regular file"));
    }
    match file.metadata()?.file_type() {
        kind if kind.is_symlink() => Err(is_a_link()),
        kind if kind.is_dir() => Err(io::Error::new(ErrorKind::IsADirectory, "a folder, not a regular file")),
        _ => Ok(file),
    }
}

/// As `canonicalize`, but without the `\\?\` that `cmd.exe` and many programs cannot take. The prefix stays where the
/// path would name another file without it.
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let real = path.as_ref().canonicalize()?;
    let plain = real.to_str().and_then(|real| match real.strip_prefix(r"\\?\UNC\") {
        Some(share) => Some(PathBuf::from(format!(r"\\{share}"))),
        None => real.strip_prefix(r"\\?\").map(PathBuf::from),
    });
    Ok(plain.filter(|plain| std::path::absolute(plain).is_ok_and(|read| read == *plain)).unwrap_or(real))
}

/// As `real_path`, but it fails for a file.
pub fn real_folder(path: &Path) -> io::Result<PathBuf> {
    let real = real_path(path.join("."))?;
    if real.is_dir() { Ok(real) } else { Err(io::Error::from_raw_os_error(ERROR_DIRECTORY.cast_signed())) }
}

/// The file has the permissions of its folder.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.write(true);
    options
}

/// The folder has the permissions of its parent. A user's temporary folder is closed to other users.
pub fn private_folder() -> DirBuilder {
    DirBuilder::new()
}

/// Whether the host can reach a file or a folder. Only a start shows whether it may execute one.
pub fn check_executable(path: &Path) -> io::Result<()> {
    path.symlink_metadata().map(drop)
}

pub fn is_writable(path: &Path) -> bool {
    File::options().write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path).is_ok()
}

/// Tells a file from another that takes its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId([u32; 3]);

impl FileId {
    pub fn of(path: &Path) -> Option<Self> {
        let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
        sys::file_id(&File::options().access_mode(0).custom_flags(flags).open(path).ok()?).ok().map(Self)
    }
}
