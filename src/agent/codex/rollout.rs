//! The file in which Codex records a thread.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::json::{Json, shape};
use crate::os::{self, Links};
use crate::stream::lines::{Line, LineFramer};

const CHUNK_BYTES: usize = 256 * 1024;

shape! {
    pub struct Record<'a> { kind = "type": Json<'a>, ordinal: Json<'a>, payload: Option<Payload<'a>> }
    pub struct Payload<'a> {
        kind = "type": Json<'a>,
        namespace: Json<'a>,
        name: Json<'a>,
        call_id: Json<'a>,
        arguments: Json<'a>,
        output: Json<'a>,
        item: Json<'a>,
        turn_id: Json<'a>,
        last_agent_message: Json<'a>,
        role: Json<'a>,
        content: Json<'a>,
        subagent_history_start_ordinal: Json<'a>,
        thread_token_usage: Json<'a>,
    }
}

/// Something below `sessions`.
pub enum Entry {
    /// Of the thread that is looked for.
    Rollout(PathBuf),
    /// A link, which is not followed, or something that cannot be read.
    Doubtful,
    Other,
}

/// Walks the `sessions` folder of Codex's home, from the newest day back.
pub fn entries(sessions: &Path, thread_id: &str) -> impl Iterator<Item = Entry> + use<> {
    let (suffix, mut folders, mut listed) = (format!("-{thread_id}.jsonl"), vec![sessions.to_owned()], Vec::new());
    std::iter::from_fn(move || {
        while listed.is_empty() {
            let Ok(listing) = folders.pop()?.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>) else {
                return Some(Entry::Doubtful);
            };
            listed = listing;
            listed.sort_by_cached_key(|entry| std::cmp::Reverse(entry.file_name()));
        }
        let entry = listed.pop()?;
        Some(match entry.file_type().ok().filter(|kind| !kind.is_symlink()) {
            None => Entry::Doubtful,
            Some(kind) if kind.is_dir() => {
                folders.push(entry.path());
                Entry::Other
            }
            Some(_) if entry.file_name().to_string_lossy().ends_with(&suffix) => Entry::Rollout(entry.path()),
            Some(_) => Entry::Other,
        })
    })
}

/// Reads a rollout of any size, a piece at a time.
pub struct RolloutReader {
    file: BufReader<File>,
    framer: LineFramer,
}

impl RolloutReader {
    pub fn open(path: &Path, max_line_bytes: usize) -> io::Result<Self> {
        let file = BufReader::with_capacity(CHUNK_BYTES, os::open_regular(path, Links::Refuse)?);
        Ok(Self { file, framer: LineFramer::new(max_line_bytes) })
    }

    /// Visits the next lines, and says whether there may be more. One that is too long or is not UTF-8 is `None`.
    pub fn read(&mut self, mut visit: impl FnMut(Option<&str>)) -> io::Result<bool> {
        let mut chunk = self.file.fill_buf()?;
        let length = chunk.len();
        while let Some(line) = self.framer.next_line(&mut chunk) {
            visit(if let Line::Whole(bytes) = line { str::from_utf8(bytes).ok() } else { None });
        }
        self.file.consume(length);
        if length == 0
            && let Some(last) = self.framer.finish()
        {
            visit(str::from_utf8(last).ok());
        }
        Ok(length > 0)
    }
}
