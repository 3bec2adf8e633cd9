//! Copies the CLI's output to the caller's file as it arrives.
//!
//! A thread of its own does that, since a slow disk or a pipe's slow reader must hold up only this run.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, timeout_at};

use super::error::AgentError;
use crate::os;
use crate::stream::omit::LineOmitter;

/// With this much unwritten, the CLI's output is no longer read.
const MAX_UNWRITTEN_BYTES: u64 = 1024 * 1024;
/// A file that takes nothing for this long is given up.
const STALL_LIMIT: Duration = Duration::from_secs(10);
const FULL_PIPE_POLL: Duration = Duration::from_millis(1);

#[derive(Debug)]
pub struct Transcript {
    chunks: mpsc::Sender<Vec<u8>>,
    omitters: Vec<LineOmitter>,
    added: u64,
    /// How much has been written, or why no more will be.
    written: watch::Receiver<Result<u64, String>>,
    last_progress: Instant,
}

impl Transcript {
    /// What the file held stays until the first [`Self::add`], so a run that cannot start costs no earlier transcript.
    ///
    /// Lines that begin with one of `private_prefixes` are left out.
    pub async fn open(path: &Path, private_prefixes: &[&'static str]) -> Result<Self, AgentError> {
        let ((chunks, waiting), (report, written), (opened, answer)) =
            (mpsc::channel(), watch::channel(Ok(0)), oneshot::channel());
        let file = path.to_owned();
        let work = move || match os::private_file().create(true).truncate(false).open(file) {
            Ok(file) => {
                drop(opened.send(Ok(())));
                if let Err(error) = copy(waiting, file, &report) {
                    drop(report.send(Err(error.to_string())));
                }
            }
            Err(error) => drop(opened.send(Err(error))),
        };
        let failed = |source| AgentError::File { action: "write the transcript to", path: path.to_owned(), source };
        std::thread::Builder::new().name("hostrun-file".into()).spawn(work).map_err(failed)?;
        answer.await.map_err(|_| AgentError::NoResult)?.map_err(failed)?;
        Ok(Self {
            chunks,
            omitters: private_prefixes.iter().copied().map(LineOmitter::new).collect(),
            added: 0,
            written,
            last_progress: Instant::now(),
        })
    }

    pub fn add(&mut self, bytes: &[u8]) {
        let kept = self.omitters.iter_mut().fold(bytes.to_vec(), |kept, omitter| omitter.push(&kept));
        if self.unwritten() == 0 {
            self.last_progress = Instant::now();
        }
        self.added += kept.len() as u64;
        drop(self.chunks.send(kept));
    }

    pub fn is_behind(&self) -> bool {
        self.unwritten() >= MAX_UNWRITTEN_BYTES
    }

    /// Returns when it is no longer behind. An error is final. Cancel-safe.
    pub async fn catch_up(&mut self) -> Result<(), String> {
        self.write_all_but(MAX_UNWRITTEN_BYTES - 1).await
    }

    pub async fn finish(mut self) -> Result<(), String> {
        while !self.omitters.is_empty() {
            let withheld = self.omitters.remove(0).finish();
            self.add(withheld);
        }
        // The thread ends, and so closes the file, when it has written all.
        self.chunks = mpsc::channel().0;
        self.write_all_but(0).await?;
        drop(timeout_at(Instant::now() + STALL_LIMIT, self.written.wait_for(Result::is_err)).await);
        Ok(())
    }

    async fn write_all_but(&mut self, bytes: u64) -> Result<(), String> {
        while self.added - self.written.borrow().clone()? > bytes {
            match timeout_at(self.last_progress + STALL_LIMIT, self.written.changed()).await {
                Ok(Ok(())) => self.last_progress = Instant::now(),
                _ => return Err(format!("its file took nothing for {} s", STALL_LIMIT.as_secs())),
            }
        }
        Ok(())
    }

    /// After an error it is for ever behind, so that the error is asked for.
    fn unwritten(&self) -> u64 {
        self.written.borrow().as_ref().map_or(u64::MAX, |written| self.added - written)
    }
}

fn copy(
    chunks: mpsc::Receiver<Vec<u8>>,
    mut file: File,
    report: &watch::Sender<Result<u64, String>>,
) -> io::Result<()> {
    let mut written = 0;
    for (index, chunk) in chunks.into_iter().enumerate() {
        if index == 0 {
            // A pipe or a device has no length, and any other trouble shows in the write.
            drop(file.set_len(0));
        }
        let mut rest = &chunk[..];
        while !rest.is_empty() && !report.is_closed() {
            match file.write(rest) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(length) => {
                    (rest, written) = (&rest[length..], written + length as u64);
                    drop(report.send(Ok(written)));
                }
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    std::thread::sleep(FULL_PIPE_POLL);
                }
                Err(error) => return Err(error),
            }
        }
    }
    Ok(())
}
