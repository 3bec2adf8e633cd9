//! The host's ends of a command's pipes. None of them waits for end-of-file, which a stray process can withhold.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Weak};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use tokio::net::unix::pipe::{Receiver, Sender};

use super::control::Shared;
use super::sys;

const DEFAULT_PIPE_BYTES: usize = 64 * 1024;

/// A pipe that has been seen full is grown to this. More gives no more speed.
const BUSY_PIPE_BYTES: usize = 256 * 1024;

thread_local! {
    /// One for each thread, so that an idle pipe costs no buffer.
    static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; BUSY_PIPE_BYTES]);
}

/// A pipe to a command: our end, and the command's.
pub(super) fn to_command() -> io::Result<(Sender, OwnedFd)> {
    let (theirs, ours) = io::pipe()?;
    Ok((Sender::from_owned_fd_unchecked(nonblocking(ours.into())?)?, theirs.into()))
}

/// A pipe from a command: our end, and the command's.
pub(super) fn from_command() -> io::Result<(Receiver, OwnedFd)> {
    let (ours, theirs) = io::pipe()?;
    Ok((Receiver::from_owned_fd_unchecked(nonblocking(ours.into())?)?, theirs.into()))
}

fn nonblocking(fd: OwnedFd) -> io::Result<OwnedFd> {
    fcntl(&fd, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(fd)
}

/// A command's stdin. Dropping it closes the pipe.
#[derive(Debug)]
pub struct Input {
    pipe: Sender,
    shared: Arc<Shared>,
}

impl Input {
    pub(super) fn new(pipe: Sender, shared: &Arc<Shared>) -> Self {
        Self { pipe, shared: Arc::clone(shared) }
    }

    /// Waits while the pipe is full. Returns false if the command has closed it, or the tree is gone.
    pub async fn write_all(&mut self, mut bytes: &[u8]) -> bool {
        while !bytes.is_empty() {
            tokio::task::consume_budget().await;
            tokio::select! {
                biased;
                _ = self.shared.exit.wait() => return false,
                ready = self.pipe.writable() => match ready.and_then(|()| self.pipe.try_write(bytes)) {
                    Ok(written) => bytes = &bytes[written..],
                    Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                    Err(_) => return false,
                },
            }
        }
        true
    }
}

/// A command's stdout or stderr. Not reading it holds the command back; dropping it closes the pipe.
#[derive(Debug)]
pub struct Output {
    pipe: Arc<Receiver>,
    shared: Arc<Shared>,
    grown: bool,
    /// Once the tree is gone: how much of what was in the pipe then is still unread.
    left_bytes: Option<usize>,
}

impl Output {
    pub(super) fn new(pipe: Receiver, shared: &Arc<Shared>) -> Self {
        Self { pipe: Arc::new(pipe), shared: Arc::clone(shared), grown: false, left_bytes: None }
    }

    /// Waits for the next bytes and lends them to `consume`. `None` is the end. Cancel-safe.
    pub async fn read_with<R>(&mut self, consume: impl FnOnce(&[u8]) -> R) -> Option<R> {
        tokio::task::consume_budget().await;
        let mut consume = Some(consume);
        while self.left_bytes.is_none() {
            tokio::select! {
                biased;
                _ = self.shared.exit.wait() => self.left_bytes = Some(sys::unread_bytes(self.pipe.as_fd())),
                ready = self.pipe.readable() => {
                    ready.ok()?;
                    match self.read_once(Receiver::try_read, |bytes| consume.take().map(|consume| consume(bytes))) {
                        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                        result => return result.ok()??.1,
                    }
                }
            }
        }
        let left_bytes = self.left_bytes.filter(|left_bytes| *left_bytes > 0)?;
        let (length, result) = self.read_once(read_regardless, consume?).ok()??;
        self.left_bytes = Some(left_bytes.saturating_sub(length));
        Some(result)
    }

    /// Lends `consume` what is in the pipe now, without waiting for more.
    pub fn read_buffered(&mut self, mut consume: impl FnMut(&[u8])) {
        let mut left_bytes = sys::unread_bytes(self.pipe.as_fd());
        while left_bytes > 0
            && let Ok(Some((length, ()))) = self.read_once(read_regardless, &mut consume)
        {
            left_bytes = left_bytes.saturating_sub(length);
        }
    }

    pub(super) fn watch(&self) -> OutputWatch {
        OutputWatch(Arc::downgrade(&self.pipe))
    }

    /// `Ok(None)` is end-of-file.
    fn read_once<R>(
        &mut self,
        read: fn(&Receiver, &mut [u8]) -> io::Result<usize>,
        consume: impl FnOnce(&[u8]) -> R,
    ) -> io::Result<Option<(usize, R)>> {
        SCRATCH.with_borrow_mut(|scratch| {
            // From before the read, or the idle check could meet an empty pipe and an old time.
            let _reading = self.shared.suspend_idle();
            let length = read(&self.pipe, scratch)?;
            if length >= DEFAULT_PIPE_BYTES && !std::mem::replace(&mut self.grown, true) {
                sys::grow_pipe(self.pipe.as_fd(), BUSY_PIPE_BYTES);
            }
            Ok((length > 0).then(|| (length, consume(&scratch[..length]))))
        })
    }
}

/// Reads even if the runtime has not yet noticed that there is something to read.
fn read_regardless(pipe: &Receiver, buffer: &mut [u8]) -> io::Result<usize> {
    Ok(nix::unistd::read(pipe, buffer)?)
}

/// The supervisor's view of an `Output`, which does not keep the pipe open.
pub(super) struct OutputWatch(Weak<Receiver>);

impl OutputWatch {
    pub fn has_unread_bytes(&self) -> bool {
        self.0.upgrade().is_some_and(|pipe| sys::unread_bytes(pipe.as_fd()) > 0)
    }

    /// Whether any process could still write to it.
    pub fn is_held(&self) -> bool {
        self.0.upgrade().is_some_and(|pipe| {
            let mut polled = [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)];
            let _ = poll(&mut polled, PollTimeout::ZERO);
            !polled[0].revents().is_some_and(|events| events.contains(PollFlags::POLLHUP))
        })
    }
}
