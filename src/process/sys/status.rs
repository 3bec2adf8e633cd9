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
        Self::read(own_status()?, THIS_THREAD)
    }

    /// The caller must have pinned `pid`.
    pub fn of(pid: i32) -> Option<Self> {
        Self::read(&File::open(format!("/proc/{pid}/status")).ok()?, pid)
    }

    fn read(file: &File, pid: i32) -> Option<Self> {
        let mut status = [0; 8192];
        let length = file.read_at(&mut status, 0).ok().filter(|length| *length < status.len())?;
        let lines = status[..length].split_inclusive(|byte| *byte == b'\n');
        let wanted = lines.filter(|line| PRIVILEGES.iter().any(|name| line.starts_with(name.as_bytes())));
        let text = wanted.collect::<Vec<_>>().concat();
        // SAFETY: takes no address.
        let nice = unsafe { libc::getpriority(libc::PRIO_PROCESS, pid.cast_unsigned()) };
        // Before Linux 4.7, and in some sandboxes, the umask is not shown.
        text.starts_with(b"Umask:").then_some(Self { lines: text, nice })
    }
}

fn own_status() -> Option<&'static File> {
    static FILE: OnceLock<File> = OnceLock::new();
    if FILE.get().is_none() {
        let _ = FILE.set(File::open("/proc/self/status").ok()?);
    }
    FILE.get()
}
