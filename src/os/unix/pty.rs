//! Pseudo-terminals.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;

use nix::sys::termios::{InputFlags, SetArg, tcgetattr, tcsetattr};

use super::pipe::{Descriptor, PipeReader, PipeWriter};
use super::sys;
use crate::os::TerminalSize;

/// The command is hung up on once this and its reader are dropped, or the host dies.
#[derive(Debug)]
pub struct Pty {
    ours: OwnedFd,
    /// Without this copy the output would seem to end when a command closes its own, though it can open `/dev/tty`.
    theirs: OwnedFd,
}

impl Pty {
    pub fn open(size: TerminalSize) -> io::Result<Self> {
        let flags = libc::O_NOCTTY | libc::O_NONBLOCK;
        let ours = OwnedFd::from(File::options().read(true).write(true).custom_flags(flags).open("/dev/ptmx")?);
        let theirs = sys::open_far_end(ours.as_fd())?;
        let mut modes = tcgetattr(&theirs)?;
        // So that a backspace erases a whole character.
        modes.input_flags |= InputFlags::IUTF8;
        tcsetattr(&theirs, SetArg::TCSANOW, &modes)?;
        let pty = Self { ours, theirs };
        pty.resize(size)?;
        Ok(pty)
    }

    pub fn commands_end(&self) -> io::Result<Descriptor> {
        self.theirs.try_clone()
    }

    pub fn reader(&self) -> io::Result<PipeReader> {
        PipeReader::of_terminal(self.ours.try_clone()?)
    }

    /// While it lives, each read of the command's wakes one of our threads.
    pub fn writer(&self) -> io::Result<PipeWriter> {
        PipeWriter::of_terminal(self.ours.try_clone()?)
    }

    /// Writes what fits, without waiting. Gives its length.
    pub fn write_now(&self, bytes: &[u8]) -> usize {
        nix::unistd::write(&self.ours, bytes).unwrap_or(0)
    }

    /// The program in the foreground gets SIGWINCH.
    pub fn resize(&self, size: TerminalSize) -> io::Result<()> {
        sys::set_window_size(self.ours.as_fd(), size.columns.get(), size.rows.get())
    }
}
