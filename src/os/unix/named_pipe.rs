//! A pipe that a script can open by its path.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::sys::stat::Mode;
use tokio::net::unix::pipe::Receiver;

/// Open for writing too, so that it never reads as closed between two writers.
#[derive(Debug)]
pub struct NamedPipe(File);

impl NamedPipe {
    /// Only its owner can open it.
    pub fn create(path: &Path) -> io::Result<Self> {
        nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?;
        File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path).map(Self)
    }

    /// Returns only on an error.
    pub async fn keep_reading(&self, mut consume: impl FnMut(&[u8])) -> io::Result<()> {
        let watched = Receiver::from_file_unchecked(self.0.try_clone()?)?;
        loop {
            watched.readable().await?;
            tokio::task::consume_budget().await;
            match watched.try_io(|| self.read_once(&mut consume)) {
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
    }

    /// It fails if the pipe is empty.
    pub fn read_once(&self, consume: impl FnOnce(&[u8])) -> io::Result<()> {
        let mut buffer = [0; 16 * 1024];
        match (&self.0).read(&mut buffer)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            length => consume(&buffer[..length]),
        }
        Ok(())
    }
}
