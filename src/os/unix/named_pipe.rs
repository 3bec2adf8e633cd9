//! A pipe that a script can open by its path.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use nix::sys::stat::Mode;
use tokio::net::unix::pipe::Receiver;
use tokio::time::timeout;

/// The wait before a read that nothing has asked for: short after one that found bytes, and then ever longer.
const FIRST_POLL: Duration = Duration::from_millis(1);
const LAST_POLL: Duration = Duration::from_millis(250);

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
    pub async fn keep_reading(&self, consume: impl FnMut(&[u8])) -> io::Result<()> {
        let watched = self.0.try_clone().and_then(Receiver::from_file_unchecked).ok();
        self.read_when_woken(watched.as_ref(), consume).await
    }

    /// Also reads unwoken. On macOS the pipe holds 8 KiB and wakes a reader only when a write returns, which a longer
    /// write does only once it has been read.
    async fn read_when_woken(&self, watched: Option<&Receiver>, mut consume: impl FnMut(&[u8])) -> io::Result<()> {
        let mut interval = LAST_POLL;
        loop {
            let woken = async {
                let Some(watched) = watched else { return std::future::pending().await };
                watched.readable().await?;
                watched.try_io(|| self.read_once(&mut consume))
            };
            let read = timeout(interval, woken).await.unwrap_or_else(|_| self.read_once(&mut consume));
            match read {
                Ok(()) => interval = FIRST_POLL,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => interval = LAST_POLL.min(interval * 2),
                Err(error) => return Err(error),
            }
            tokio::task::consume_budget().await;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_write_longer_than_the_pipe_is_read_without_any_wake() {
        const BYTES: usize = 300_000;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("pipe");
        let pipe = NamedPipe::create(&path).unwrap();
        let writer = std::thread::spawn(move || std::fs::write(path, vec![b'x'; BYTES]));
        let (count, mut counted) = tokio::sync::watch::channel(0);
        crate::os::runtime().unwrap().block_on(async {
            tokio::select! {
                ended = pipe.read_when_woken(None, |bytes| count.send_modify(|sum| *sum += bytes.len())) => panic!("{ended:?}"),
                all = timeout(Duration::from_secs(60), counted.wait_for(|sum| *sum == BYTES)) => assert!(all.is_ok()),
            }
        });
        writer.join().unwrap().unwrap();
    }
}
