//! Files and folders that only their owner can open.

use std::io::{self, Write};
use std::path::Path;

use super::IsolationError;
use crate::os;

/// Creates a folder, and those above it that are missing, with mode 0700.
pub fn create_private_folder(path: &Path) -> Result<(), IsolationError> {
    created(path, os::private_folder().recursive(true).create(path))
}

/// Writes a new file with mode 0600. It fails on whatever is there already, a link included.
pub fn write_private_file(path: &Path, bytes: &[u8]) -> Result<(), IsolationError> {
    let file = os::private_file().create_new(true).open(path);
    created(path, file.and_then(|mut file| file.write_all(bytes)))
}

/// Makes `path` a link to `target`.
pub fn link(path: &Path, target: &Path) -> Result<(), IsolationError> {
    created(path, os::symlink(target, path))
}

fn created<T>(path: &Path, result: io::Result<T>) -> Result<T, IsolationError> {
    result.map_err(|cause| IsolationError::Create { path: path.into(), cause })
}
