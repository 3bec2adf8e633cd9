//! Starts the small shell scripts that clean up after a host that has died. Each waits for its stdin to close.

use std::ffi::CStr;
use std::io::{self, PipeWriter};

use super::child::OwnChild;
use super::environment::Environment;
use super::pipe::{Descriptor, open_null};
use super::sys::{Executable, Spawn, SpawnError, pipe_without_signal};

/// `arguments` are the script's `$0`, `$1` and so on. It keeps `held` open until it ends.
pub fn start_on_lifeline(
    script: &CStr,
    arguments: &[&CStr],
    cwd: &CStr,
    held: &[&Descriptor],
) -> io::Result<(OwnChild, PipeWriter)> {
    let (watched, lifeline) = pipe_without_signal()?;
    let null = open_null()?;
    let child = OwnChild::spawn(&Spawn {
        file: Executable::Path(c"/bin/sh"),
        argv: &[&[c"sh", c"-c", script], arguments].concat(),
        env: &Environment::from_iter([("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")]),
        cwd: Some(cwd),
        fds: &[&[&watched.into(), &null, &null], held].concat(),
        has_terminal: false,
        cgroup: None,
        caller: None,
        account: None,
        pid_to: None,
    });
    match child {
        Ok(child) => Ok((child, lifeline)),
        Err(
            SpawnError::Fork(error)
            | SpawnError::Caller(error)
            | SpawnError::Account(error)
            | SpawnError::Cwd(error)
            | SpawnError::Cgroup(error)
            | SpawnError::Exec(error),
        ) => Err(error),
    }
}
