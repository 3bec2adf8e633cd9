//! The named pipe through which each line's shell reports its state. Nothing written to it reaches the disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::stat::Mode;
use tokio::net::unix::pipe::Receiver;

use crate::stream::capture::{Capture, Overflow};

const MAX_REPORT_BYTES: usize = 64 * 1024 * 1024;

/// Most reports fit in the pipe. Not watching it at first spares a short line a wake-up for each of its writes.
const UNWATCHED: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub struct Channel {
    path: PathBuf,
    /// Open for writing too, so that it never reads as closed between two lines.
    pipe: File,
    identity: (u64, u64),
}

impl Channel {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let path = folder.join("state");
        nix::unistd::mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR)?;
        let pipe = File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(&path)?;
        let metadata = pipe.metadata()?;
        Ok(Self { path, pipe, identity: (metadata.dev(), metadata.ino()) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// False once somebody has cleaned out the temporary folder. What has that name then may be a stranger's.
    pub fn is_in_place(&self) -> bool {
        fs::symlink_metadata(&self.path).is_ok_and(|metadata| (metadata.dev(), metadata.ino()) == self.identity)
    }

    /// Everything that is written while `line` runs. The pipe is left empty.
    pub async fn receive_during<T>(&self, line: impl Future<Output = T>) -> (T, Vec<u8>) {
        let mut report = Capture::new(MAX_REPORT_BYTES, Overflow::Head);
        let outcome = {
            let mut line = std::pin::pin!(line);
            tokio::select! {
                biased;
                outcome = &mut line => outcome,
                _ = self.keep_reading(&mut report) => line.await,
            }
        };
        while self.read_into(&mut report).is_ok() {}
        (outcome, report.finish().bytes)
    }

    async fn keep_reading(&self, report: &mut Capture) -> io::Result<()> {
        tokio::time::sleep(UNWATCHED).await;
        let watched = Receiver::from_file_unchecked(self.pipe.try_clone()?)?;
        loop {
            watched.readable().await?;
            tokio::task::consume_budget().await;
            match watched.try_io(|| self.read_into(report)) {
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
    }

    fn read_into(&self, report: &mut Capture) -> io::Result<()> {
        let mut buffer = [0; 16 * 1024];
        match (&self.pipe).read(&mut buffer)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            length => report.push(&buffer[..length]),
        }
        Ok(())
    }
}
