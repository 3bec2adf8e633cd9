//! What only Unix has. The features that need it are refused before they get here, by `process::require_unix`.

use std::fs::{File, Metadata};
use std::io;
use std::net::IpAddr;
use std::path::Path;

use super::pipe::{Descriptor, PipeReader, PipeWriter};
use crate::os::TerminalSize;

pub const SHELL: &str = "/bin/sh";

fn absent<T>() -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}

#[derive(Debug)]
pub enum Pty {}

impl Pty {
    pub fn open(_: TerminalSize) -> io::Result<Self> {
        absent()
    }

    pub fn commands_end(&self) -> io::Result<Descriptor> {
        match *self {}
    }

    pub fn reader(&self) -> io::Result<PipeReader> {
        match *self {}
    }

    pub fn writer(&self) -> io::Result<PipeWriter> {
        match *self {}
    }

    pub fn write_now(&self, _: &[u8]) -> usize {
        match *self {}
    }

    pub fn resize(&self, _: TerminalSize) -> io::Result<()> {
        match *self {}
    }
}

#[derive(Debug)]
pub enum NamedPipe {}

impl NamedPipe {
    pub fn create(_: &Path) -> io::Result<Self> {
        absent()
    }

    pub fn keep_reading(&self, _: impl FnMut(&[u8])) -> std::future::Ready<io::Result<()>> {
        match *self {}
    }

    pub fn read_once(&self, _: impl FnOnce(&[u8])) -> io::Result<()> {
        match *self {}
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Account {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
}

impl Account {
    pub fn is_the_hosts(self) -> bool {
        self.uid.or(self.gid).is_none()
    }

    pub fn obstacle(self) -> io::Result<Option<&'static str>> {
        Ok(Some("Windows has neither. Run the program under WSL 2 for that"))
    }
}

/// A command gets the token of the host's process, whichever thread asks for it.
#[derive(Debug, PartialEq, Eq)]
pub struct Caller;

impl Caller {
    /// Whether a start on another thread can give all of this to its command.
    pub const IS_PASSED_ON: bool = true;

    pub fn now() -> Self {
        Self
    }
}

/// One direction of a pipe cannot be ended alone.
pub fn two_way_pipe() -> io::Result<(PipeWriter, PipeReader, Descriptor)> {
    absent()
}

pub fn own_addresses() -> io::Result<Vec<IpAddr>> {
    absent()
}

pub fn symlink(_: impl AsRef<Path>, _: impl AsRef<Path>) -> io::Result<()> {
    absent()
}

pub fn user_id() -> u32 {
    u32::MAX
}

pub fn is_private_folder(_: &Metadata) -> bool {
    false
}

pub fn has_execute_bit(_: &Metadata) -> bool {
    false
}

pub fn max_exec_bytes() -> usize {
    super::text::command_line::MAX_UNITS
}

pub fn hold_byte(_: &File, _: u8) {}

pub fn release_bytes(_: &File) {}

pub fn is_byte_held_elsewhere(_: &File, _: u8) -> bool {
    false
}

pub fn ignore_broken_pipes() {}
