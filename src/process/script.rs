//! Starts the small shell scripts that clean up after a host that has died. Each waits for its stdin to close.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};

use super::Environment;
use super::child::OwnChild;
use super::sys::{Executable, Spawn, SpawnError};

/// `arguments` are the script's `$0`, `$1` and so on. It keeps `held` open until it ends.
pub(super) fn start_on_lifeline(
    script: &CStr,
    arguments: &[&CStr],
    cwd: &CStr,
    held: &[BorrowedFd],
) -> io::Result<(OwnChild, PipeWriter)> {
    let (watched, lifeline) = io::pipe()?;
    let null = open_null()?;
    let child = OwnChild::spawn(&Spawn {
        file: Executable::Path(c"/bin/sh"),
        argv: &[&[c"sh", c"-c", script], arguments].concat(),
        env: &Environment::from_iter([("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")]),
        cwd: Some(cwd),
        fds: &[&[watched.as_fd(), null.as_fd(), null.as_fd()], held].concat(),
        cgroup: None,
    });
    match child {
        Ok(child) => Ok((child, lifeline)),
        Err(SpawnError::Fork(error) | SpawnError::Cwd(error) | SpawnError::Cgroup(error) | SpawnError::Exec(error)) => {
            Err(error)
        }
    }
}

pub(super) fn open_null() -> io::Result<File> {
    File::options().read(true).write(true).open("/dev/null")
}
