//! The host's ends of anonymous pipes, and of terminals.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{Shutdown, shutdown};
use tokio::net::unix::pipe::{Receiver, Sender};

use super::sys;

/// More than a terminal can hold.
const TERMINAL_BYTES: usize = 256 * 1024;

/// Something open that a command can be given.
pub type Descriptor = OwnedFd;

pub fn open_null() -> io::Result<Descriptor> {
    Ok(File::options().read(true).write(true).open("/dev/null")?.into())
}

/// Whether all that was written has been read from the command's end of a pipe.
pub fn is_empty(commands_end: &Descriptor) -> bool {
    sys::unread_bytes(commands_end.as_fd()) == 0
}

/// A pair of sockets, as Node gives. The last is the command's end.
pub fn two_way_pipe() -> io::Result<(PipeWriter, PipeReader, Descriptor)> {
    let (ours, theirs) = UnixStream::pair()?;
    let ours = nonblocking(ours.into())?;
    sys::write_without_signal(ours.as_fd())?;
    let writer = PipeWriter(Sender::from_owned_fd_unchecked(ours.try_clone()?)?);
    Ok((writer, PipeReader(Receiver::from_owned_fd_unchecked(ours)?), theirs.into()))
}

#[derive(Debug)]
pub struct PipeWriter(Sender);

impl PipeWriter {
    /// With the command's end.
    pub fn new() -> io::Result<(Self, Descriptor)> {
        let (theirs, ours) = sys::pipe_without_signal()?;
        Ok((Self(Sender::from_owned_fd_unchecked(nonblocking(ours.into())?)?), theirs.into()))
    }

    pub(super) fn of_terminal(master: OwnedFd) -> io::Result<Self> {
        Sender::from_owned_fd_unchecked(master).map(Self)
    }

    /// Waits for room, and writes what fits. It may still fail with `WouldBlock`. Cancel-safe.
    pub async fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.0.writable().await?;
        self.0.try_write(bytes)
    }

    /// Ends this direction of a two-way pipe. It does nothing to any other.
    pub fn shut_down(&self) {
        let _ = shutdown(self.0.as_raw_fd(), Shutdown::Write);
    }
}

#[derive(Debug)]
pub struct PipeReader(Receiver);

/// What a pipe held at one moment, and has not given up since.
#[derive(Debug)]
pub struct Unread(usize);

impl PipeReader {
    /// With the command's end.
    pub fn new() -> io::Result<(Self, Descriptor)> {
        let (ours, theirs) = io::pipe()?;
        Ok((Self(Receiver::from_owned_fd_unchecked(nonblocking(ours.into())?)?), theirs.into()))
    }

    pub(super) fn of_terminal(master: OwnedFd) -> io::Result<Self> {
        Receiver::from_owned_fd_unchecked(master).map(Self)
    }

    pub async fn readable(&self) -> io::Result<()> {
        self.0.readable().await
    }

    pub fn try_read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.try_read(buffer)
    }

    /// A terminal does not count what is still on its way, though a read waits for that.
    pub fn unread(&self) -> Unread {
        Unread(if self.0.as_fd().is_terminal() { TERMINAL_BYTES } else { sys::unread_bytes(self.0.as_fd()) })
    }

    /// Reads even if the runtime has not yet noticed that there is something to read. It gives 0 after all of `unread`.
    pub fn read_unread(&self, unread: &mut Unread, buffer: &mut [u8]) -> io::Result<usize> {
        let length = if unread.0 == 0 { 0 } else { nix::unistd::read(&self.0, buffer)? };
        unread.0 = unread.0.saturating_sub(length);
        Ok(length)
    }

    pub fn has_unread_bytes(&self) -> bool {
        sys::unread_bytes(self.0.as_fd()) > 0
    }

    /// Whether any process could still write to it.
    pub fn is_held(&self) -> bool {
        let mut polled = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
        let _ = poll(&mut polled, PollTimeout::ZERO);
        !polled[0].revents().is_some_and(|events| events.contains(PollFlags::POLLHUP))
    }

    /// Where the system allows it.
    pub fn grow(&self, bytes: usize) {
        sys::grow_pipe(self.0.as_fd(), bytes);
    }
}

fn nonblocking(fd: OwnedFd) -> io::Result<OwnedFd> {
    fcntl(&fd, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(fd)
}
