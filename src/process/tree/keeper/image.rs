//! The keeper's program, which is embedded in the addon, as a file that can be executed.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use nix::fcntl::{FcntlArg, SealFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use parking_lot::Mutex;

use super::LaunchError;
use crate::os::unix::sys::{SpawnError, lists_children};
use crate::os::{describe, is_shortage};

const PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/hostrun-keeper"));

/// In order of preference. A policy may forbid executing either.
const SOURCES: [fn() -> io::Result<File>; 2] = [sealed_memory, unlinked_file];

static IMAGES: Mutex<Images> = Mutex::new(Images { current: None, sources_used: 0, problem: String::new() });

struct Images {
    current: Option<Arc<File>>,
    sources_used: usize,
    problem: String,
}

/// The best image that has not been rejected.
pub(super) fn get() -> Result<Arc<File>, LaunchError> {
    let mut images = IMAGES.lock();
    loop {
        if let Some(image) = &images.current {
            return Ok(Arc::clone(image));
        }
        let Some(source) = SOURCES.get(images.sources_used) else {
            return Err(LaunchError::NoKeeper(images.problem.clone()));
        };
        if !lists_children() {
            return Err(LaunchError::NoKeeper("/proc does not list the children of this process".to_owned()));
        }
        match source() {
            Ok(image) => images.current = Some(Arc::new(image)),
            Err(error) if is_shortage(&error) => return Err(SpawnError::Fork(error).into()),
            Err(error) => images.problem = format!("its keeper cannot be written: {}", describe(&error)),
        }
        images.sources_used += 1;
    }
}

pub(super) fn reject(image: &Arc<File>, error: &io::Error) {
    let mut images = IMAGES.lock();
    if images.current.take_if(|current| Arc::ptr_eq(current, image)).is_some() {
        images.problem = format!("its keeper cannot be executed: {}", describe(error));
    }
}

fn sealed_memory() -> io::Result<File> {
    let flags = MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING;
    // Linux knows `MFD_EXEC` from 6.3 on, and may then insist on it.
    let memory = memfd_create(c"hostrun-keeper", flags | MFdFlags::from_bits_retain(libc::MFD_EXEC))
        .or_else(|_| memfd_create(c"hostrun-keeper", flags))?;
    let mut file = File::from(memory);
    file.write_all(PROGRAM)?;
    let seals = SealFlag::F_SEAL_WRITE | SealFlag::F_SEAL_GROW | SealFlag::F_SEAL_SHRINK | SealFlag::F_SEAL_SEAL;
    fcntl(&file, FcntlArg::F_ADD_SEALS(seals))?;
    Ok(file)
}

/// Opened again to read only, since a file that is open for writing cannot be executed.
fn unlinked_file() -> io::Result<File> {
    let mut file = tempfile::Builder::new().prefix("hostrun-keeper-").tempfile()?;
    file.write_all(PROGRAM)?;
    file.as_file().set_permissions(Permissions::from_mode(0o500))?;
    File::open(file.path())
}
