//! The host's ends of pipes.
//!
//! Nothing is read ahead, as tokio's named pipes would: what the system says of a pipe is then the whole truth.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::OwnedHandle;

use parking_lot::Mutex;
use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE};
use windows_sys::Win32::Storage::FileSystem::{FILE_READ_ATTRIBUTES, FILE_WRITE_ATTRIBUTES};

use super::sys::{self, Completion, Pipe};

const PIPE_BYTES: u32 = 64 * 1024;

/// Something open that a command can be given.
pub type Descriptor = OwnedHandle;

pub fn open_null() -> io::Result<Descriptor> {
    Ok(File::options().read(true).write(true).open(r"\\.\NUL")?.into())
}

/// A copy of one of the host's descriptors. A host without a console may lack the first three.
pub fn duplicate_blocking(fd: i32) -> io::Result<Descriptor> {
    sys::copy_of_descriptor(fd).or_else(|error| if (0..3).contains(&fd) { open_null() } else { Err(error) })
}

/// Whether all that was written has been read from the command's end of a pipe.
pub fn is_empty(commands_end: &Descriptor) -> bool {
    sys::pipe_state(commands_end).unread == 0
}

/// An anonymous pipe cannot be waited for. This one takes a single client, so a stranger can only make it fail.
/// The command's end blocks, as programs expect.
fn open(commands_access: u32) -> io::Result<(Pipe, Descriptor)> {
    let name = format!(r"\\.\pipe\hostrun-{}", uuid::Uuid::new_v4());
    let ours = Pipe::create(&name, PIPE_BYTES)?;
    Ok((ours, File::options().access_mode(commands_access).open(name)?.into()))
}

/// Once it is dropped, the pipe closes when the last write is through.
#[derive(Debug)]
pub struct PipeWriter {
    pipe: Pipe,
    last_write: Mutex<Option<Completion>>,
}

impl PipeWriter {
    /// With the command's end.
    pub fn new() -> io::Result<(Self, Descriptor)> {
        let (pipe, theirs) = open(GENERIC_READ | FILE_WRITE_ATTRIBUTES)?;
        Ok((Self { pipe, last_write: Mutex::default() }, theirs))
    }

    /// Waits until the write before is through, and begins one of at most a pipe's size. Cancel-safe.
    pub async fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        let earlier = self.last_write.lock().clone();
        if let Some(earlier) = earlier {
            earlier.wait().await?;
        }
        let part = &bytes[..bytes.len().min(PIPE_BYTES as usize)];
        *self.last_write.lock() = Some(self.pipe.begin_write(part.to_vec()));
        Ok(part.len())
    }

    /// No pipe here goes both ways.
    pub fn shut_down(&self) {}
}

#[derive(Debug)]
pub struct PipeReader {
    pipe: Pipe,
    /// Kept, so that a cancelled wait is taken up again and none pile up.
    waiting: Mutex<Option<Completion>>,
}

/// What a pipe held at one moment, and has not given up since.
#[derive(Debug)]
pub struct Unread(usize);

impl PipeReader {
    /// With the command's end.
    pub fn new() -> io::Result<(Self, Descriptor)> {
        let (pipe, theirs) = open(GENERIC_WRITE | FILE_READ_ATTRIBUTES)?;
        Ok((Self { pipe, waiting: Mutex::default() }, theirs))
    }

    pub async fn readable(&self) -> io::Result<()> {
        let state = self.pipe.state();
        if state.unread > 0 || !state.is_connected {
            return Ok(());
        }
        let waiting = self.waiting.lock().get_or_insert_with(|| self.pipe.begin_empty_read()).clone();
        let outcome = waiting.wait().await;
        self.waiting.lock().take();
        outcome.or_else(|error| if self.is_held() { Err(error) } else { Ok(()) })
    }

    pub fn try_read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.pipe.read_now(buffer)? {
            Some(length) => Ok(length),
            None => Err(ErrorKind::WouldBlock.into()),
        }
    }

    pub fn unread(&self) -> Unread {
        Unread(self.pipe.state().unread)
    }

    /// It gives 0 after all of `unread`.
    pub fn read_unread(&self, unread: &mut Unread, buffer: &mut [u8]) -> io::Result<usize> {
        let length = if unread.0 == 0 { 0 } else { self.try_read(buffer)? };
        unread.0 = unread.0.saturating_sub(length);
        Ok(length)
    }

    pub fn has_unread_bytes(&self) -> bool {
        self.pipe.state().unread > 0
    }

    /// Whether any process could still write to it.
    pub fn is_held(&self) -> bool {
        self.pipe.state().is_connected
    }

    /// A pipe's size is fixed.
    pub fn grow(&self, _: usize) {}
}

/// A read that is under way would keep the pipe open.
impl Drop for PipeReader {
    fn drop(&mut self) {
        self.pipe.cancel();
    }
}
