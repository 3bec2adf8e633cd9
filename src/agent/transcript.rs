//! Copies the CLI's output to the caller's file as it arrives.

use std::io;
use std::path::Path;

use tokio::fs::{File, OpenOptions};
use tokio::io::AsyncWriteExt;

use super::error::AgentError;
use crate::os;

#[derive(Debug)]
pub struct Transcript {
    file: File,
    unwritten: Vec<u8>,
    cleared: bool,
}

impl Transcript {
    /// What the file held stays until the first [`Self::write`], so a run that cannot start costs no earlier transcript.
    pub async fn open(path: &Path) -> Result<Self, AgentError> {
        let opened = OpenOptions::from(os::private_file()).create(true).truncate(false).open(path).await;
        let file = opened.map_err(|source| AgentError::File {
            action: "write the transcript to",
            path: path.to_owned(),
            source,
        })?;
        Ok(Self { file, unwritten: Vec::new(), cleared: false })
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.unwritten.extend_from_slice(bytes);
    }

    pub async fn write(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.cleared, true) {
            // A pipe or a device has no length, and any other trouble shows in the write.
            drop(self.file.set_len(0).await);
        }
        if self.unwritten.is_empty() {
            return Ok(());
        }
        self.file.write_all(&self.unwritten).await?;
        self.unwritten.clear();
        self.file.flush().await
    }
}
