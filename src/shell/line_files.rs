//! What one line at a time uses: a private folder, with the channel and the spill files in it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::channel::Channel;
use super::line::Line;
use super::trees::Trees;
use super::{Limits, Outcome, ShellError};
use crate::process::PrivateFolder;

const MAX_SPILL_FILES: usize = 16;

#[derive(Debug)]
pub struct LineFiles {
    pub folder: PrivateFolder,
    pub channel: Channel,
    lines: u64,
    spills: VecDeque<PathBuf>,
}

impl LineFiles {
    pub fn create(parent: &Path) -> Result<Self, ShellError> {
        let folder = PrivateFolder::create(parent, "hostrun-shell-")?;
        let channel = Channel::create(folder.path());
        let channel = channel.map_err(|source| ShellError::NoChannel { folder: folder.path().to_owned(), source })?;
        Ok(Self { folder, channel, lines: 0, spills: VecDeque::new() })
    }

    /// Gives the line's outcome, and what its shell has reported.
    pub async fn follow(&mut self, line: Line, limits: &Limits, trees: &Trees) -> (Outcome, Vec<u8>) {
        self.lines += 1;
        let spill_stem = self.folder.path().join(self.lines.to_string());
        let (outcome, report) = self.channel.receive_during(line.follow(limits, Some(spill_stem), trees)).await;
        self.spills.extend(outcome.spill_paths().cloned());
        for oldest in self.spills.drain(..self.spills.len().saturating_sub(MAX_SPILL_FILES)) {
            let _ = std::fs::remove_file(oldest);
        }
        (outcome, report)
    }
}
