//! What a child would inherit from the host, as /proc/self/status has it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

const PRIVILEGES: [&[u8]; 6] = [b"Umask:", b"Uid:", b"Gid:", b"Groups:", b"NoNewPrivs:", b"Seccomp"];

/// The host's users, groups, umask and restrictions. It can only be compared.
#[derive(Debug, PartialEq, Eq)]
pub struct Privileges(Vec<u8>);

impl Privileges {
    pub fn of_host() -> Option<Self> {
        with_status(|status| {
            let wanted = lines(status).filter(|line| PRIVILEGES.iter().any(|name| line.starts_with(name)));
            Some(Self(wanted.collect::<Vec<_>>().concat()))
        })
    }
}

/// The lowest bit is signal 1. One read is cheaper than a call for each signal.
pub fn ignored_signals() -> Option<u64> {
    with_status(|status| {
        let digits = lines(status).find_map(|line| line.strip_prefix(b"SigIgn:"))?;
        u64::from_str_radix(str::from_utf8(digits.trim_ascii()).ok()?, 16).ok()
    })
}

fn with_status<T>(read: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
    static FILE: OnceLock<File> = OnceLock::new();
    if FILE.get().is_none() {
        let _ = FILE.set(File::open("/proc/self/status").ok()?);
    }
    let mut status = [0; 8192];
    let length = FILE.get()?.read_at(&mut status, 0).ok().filter(|length| *length < status.len())?;
    read(&status[..length])
}

fn lines(status: &[u8]) -> impl Iterator<Item = &[u8]> {
    status.split_inclusive(|byte| *byte == b'\n')
}
