//! The named pipe through which each line's shell reports its state. Nothing written to it reaches the disk.

use std::io;
use std::path::{Path, PathBuf};

use crate::os::{FileId, NamedPipe};
use crate::stream::capture::{Capture, Overflow};

const MAX_REPORT_BYTES: usize = 64 * 1024 * 1024;

#[derive(Debug)]
pub struct Channel {
    path: PathBuf,
    pipe: NamedPipe,
    identity: Option<FileId>,
}

impl Channel {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let path = folder.join("state");
        Ok(Self { pipe: NamedPipe::create(&path)?, identity: FileId::of(&path), path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// False once somebody has cleaned out the temporary folder. What has that name then may be a stranger's.
    pub fn is_in_place(&self) -> bool {
        FileId::of(&self.path) == self.identity
    }

    /// Everything that is written while `line` runs. The pipe is left empty.
    pub async fn receive_during<T>(&self, line: impl Future<Output = T>) -> (T, Vec<u8>) {
        let mut report = Capture::new(MAX_REPORT_BYTES, Overflow::Head);
        let outcome = {
            let mut line = std::pin::pin!(line);
            tokio::select! {
                biased;
                outcome = &mut line => outcome,
                _ = self.pipe.keep_reading(|bytes| report.push(bytes)) => line.await,
            }
        };
        while self.pipe.read_once(|bytes| report.push(bytes)).is_ok() {}
        (outcome, report.finish().bytes)
    }
}
