//! What a child would inherit, as /proc has it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

const PRIVILEGES: [&str; 10] =
    ["Umask:", "Uid:", "Gid:", "Groups:", "CapInh:", "CapBnd:", "CapAmb:", "NoNewPrivs:", "Seccomp", "Cpus_allowed:"];

/// On Linux each thread has a priority of its own, which its children inherit.
const THIS_THREAD: i32 = 0;

/// A process's users, groups, umask, priority and restrictions. They can only be compared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Privileges {
    lines: Vec<u8>,
    nice: i32,
}

impl Privileges {
    pub fn of_host() -> Option<Self> {
        with_status(own_status()?, |status| Self::in_status(status, THIS_THREAD))
    }

    /// The caller must have pinned `pid`.
    pub fn of(pid: i32) -> Option<Self> {
        with_status(&File::open(format!("/proc/{pid}/status")).ok()?, |status| Self::in_status(status, pid))
    }

    fn in_status(status: &[u8], pid: i32) -> Option<Self> {
        let wanted = lines(status).filter(|line| PRIVILEGES.iter().any(|name| line.starts_with(name.as_bytes())));
        let text = wanted.collect::<Vec<_>>().concat();
        // SAFETY: takes no address.
        let nice = unsafe { libc::getpriority(libc::PRIO_PROCESS, pid.cast_unsigned()) };
        // Before Linux 4.7, and in some sandboxes, the umask is not shown.
        text.starts_with(b"Umask:").then_some(Self { lines: text, nice })
    }
}

/// The lowest bit is signal 1. One read is cheaper than a call for each signal.
pub fn ignored_signals() -> Option<u64> {
    with_status(own_status()?, |status| {
        let digits = lines(status).find_map(|line| line.strip_prefix(b"SigIgn:"))?;
        u64::from_str_radix(str::from_utf8(digits.trim_ascii()).ok()?, 16).ok()
    })
}

fn own_status() -> Option<&'static File> {
    static FILE: OnceLock<File> = OnceLock::new();
    if FILE.get().is_none() {
        let _ = FILE.set(File::open("/proc/self/status").ok()?);
    }
    FILE.get()
}

fn with_status<T>(file: &File, read: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
    let mut status = [0; 8192];
    let length = file.read_at(&mut status, 0).ok().filter(|length| *length < status.len())?;
    read(&status[..length])
}

fn lines(status: &[u8]) -> impl Iterator<Item = &[u8]> {
    status.split_inclusive(|byte| *byte == b'\n')
}
