//! A command's whole environment. Names have no case.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::OsStrExt;
use std::path::PathBuf;

use super::sys;

/// Programs fail in odd ways without these: Node aborts, and sockets do not open. Node adds the same.
const NEEDED: [&str; 11] = [
    "HOMEDRIVE",
    "HOMEPATH",
    "LOGONSERVER",
    "PATH",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERDOMAIN",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
];

/// In the order that Windows asks for.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment {
    variables: BTreeMap<Key, (OsString, OsString)>,
}

#[derive(Clone, Eq)]
struct Key(Vec<u16>);

impl Environment {
    /// From `NAME=value` entries that are each ended by a NUL.
    pub fn from_block(entries: Vec<u8>) -> Self {
        String::from_utf8_lossy(&entries).split('\0').filter_map(|entry| entry.split_once('=')).collect()
    }

    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        self.variables.get(&Key::of(name)).map(|(_, value)| value.as_os_str())
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.variables.insert(Key::of(&name), (name.as_ref().into(), value.as_ref().into()));
    }

    pub fn remove(&mut self, name: impl AsRef<OsStr>) {
        self.variables.remove(&Key::of(name));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.variables.values().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    pub fn size_in_bytes(&self) -> usize {
        self.iter().map(|(name, value)| name.len() + value.len() + 2).sum()
    }

    /// As `set`, for a name that is not there yet.
    pub fn append(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.set(name, value);
    }

    /// As `CreateProcessW` takes it, with the host's values for what is needed and missing.
    pub(super) fn block(&self) -> Vec<u16> {
        let needed = NEEDED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut whole: Self = needed.collect();
        whole.variables.extend(self.variables.clone());
        let mut block = Vec::new();
        for (name, value) in whole.iter() {
            block.extend(units(name).chain([u16::from(b'=')]).chain(units(value)).chain([0]));
        }
        block.extend([0, 0]);
        block
    }
}

/// A name or value ends at a NUL, so that it can never add a second variable.
fn units(text: &OsStr) -> impl Iterator<Item = u16> {
    text.encode_wide().take_while(|unit| *unit != 0)
}

impl Key {
    fn of(name: impl AsRef<OsStr>) -> Self {
        Self(units(name.as_ref()).collect())
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        sys::compare_without_case(&self.0, &other.0)
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

/// A name, a value or a path as a program has printed it. What is not UTF-8 names nothing.
pub fn os_str(bytes: &[u8]) -> &OsStr {
    str::from_utf8(bytes).unwrap_or_default().as_ref()
}

/// The host's, which a command also gets if its own variables name none.
pub fn account_home() -> Option<PathBuf> {
    std::env::home_dir()
}
