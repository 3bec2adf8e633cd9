//! A command's whole environment.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

use nix::unistd::{SysconfVar, sysconf};

/// Kept as `exec` takes it: `NAME=value` entries, each ended by a NUL.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment {
    entries: Vec<u8>,
}

impl Environment {
    /// From `NAME=value` entries that are each ended by a NUL.
    pub fn from_block(mut entries: Vec<u8>) -> Self {
        if entries.last().is_some_and(|last| *last != 0) {
            entries.push(0);
        }
        Self { entries }
    }

    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        self.iter().find(|(found, _)| *found == name.as_ref()).map(|(_, value)| value)
    }

    /// A name or value ends at a NUL, as it would in C, so that it can never add a second variable.
    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.remove(&name);
        self.append(name, value);
    }

    pub fn remove(&mut self, name: impl AsRef<OsStr>) {
        if self.get(&name).is_some() {
            let mut others = Self::default();
            for (other, value) in self.iter().filter(|(found, _)| *found != name.as_ref()) {
                others.append(other, value);
            }
            *self = others;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.terminated_entries().filter_map(|entry| {
            let entry = &entry[..entry.len() - 1];
            let equals = memchr::memchr(b'=', entry)?;
            Some((OsStr::from_bytes(&entry[..equals]), OsStr::from_bytes(&entry[equals + 1..])))
        })
    }

    pub fn size_in_bytes(&self) -> usize {
        self.entries.len()
    }

    /// Each with its NUL.
    pub(crate) fn terminated_entries(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        memchr::memchr_iter(0, &self.entries)
            .map(move |end| &self.entries[std::mem::replace(&mut start, end + 1)..=end])
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &CStr> {
        self.terminated_entries().filter_map(|entry| CStr::from_bytes_until_nul(entry).ok())
    }

    /// As `set`, for a name that is not there yet.
    pub fn append(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        for (text, terminator) in [(name.as_ref(), b'='), (value.as_ref(), 0)] {
            let text = text.as_bytes();
            self.entries.extend_from_slice(&text[..memchr::memchr(0, text).unwrap_or(text.len())]);
            self.entries.push(terminator);
        }
    }
}

/// A name, a value or a path as a program has printed it.
pub fn os_str(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

/// How much of arguments and variables a program can be given. Linux never takes more than 6 MiB.
pub fn max_exec_bytes() -> usize {
    let arg_max = sysconf(SysconfVar::ARG_MAX).ok().flatten().and_then(|bytes| usize::try_from(bytes).ok());
    arg_max.unwrap_or(256 * 1024).min(6 * 1024 * 1024)
}
