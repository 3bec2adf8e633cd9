//! The file in which Codex records a thread.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

pub use super::frames::Item;
use crate::agent::isolation::MAX_CONVERSATION_BYTES;
use crate::json::{Json, shape};
use crate::os::{self, Links};
use crate::stream::lines::{Line, LineFramer};

/// Of the folders that are searched for a thread.
pub const MAX_ENTRIES: usize = 1_000_000;
const CHUNK_BYTES: usize = 256 * 1024;

shape! {
    pub struct Record<'a> { kind = "type": Json<'a>, ordinal: Json<'a>, timestamp: Json<'a>, payload: Option<Payload<'a>> }
    pub struct Payload<'a> {
        kind = "type": Json<'a>,
        namespace: Json<'a>,
        name: Json<'a>,
        call_id: Json<'a>,
        arguments: Json<'a>,
        input: Json<'a>,
        output: Json<'a>,
        item: Option<Item<'a>>,
        started_at_ms: Json<'a>,
        completed_at_ms: Json<'a>,
        turn_id: Json<'a>,
        last_agent_message: Json<'a>,
        error: Json<'a>,
        role: Json<'a>,
        content: Json<'a>,
        usage: Json<'a>,
        thread_token_usage: Json<'a>,
        model: Json<'a>,
        cwd: Json<'a>,
        /// These are of the first record.
        id: Json<'a>,
        cli_version: Json<'a>,
        dynamic_tools: Json<'a>,
        forked_from_id: Json<'a>,
        history_mode: Json<'a>,
        history_base: Option<Base<'a>>,
        subagent_history_start_ordinal: Json<'a>,
        /// These are of a rollout that has no items.
        message: Json<'a>,
        text: Json<'a>,
        info: Json<'a>,
    }
    pub struct Base<'a> { thread_id: Json<'a>, end_ordinal_exclusive: Json<'a> }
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
    path: PathBuf,
    /// It is closed at its end, and opened again for what has been added since.
    file: Option<BufReader<File>>,
    offset: u64,
    links: Links,
    max_bytes: u64,
    framer: LineFramer,
}

impl RolloutReader {
    pub fn new(path: PathBuf, max_line_bytes: usize) -> Self {
        Self {
            path,
            file: None,
            offset: 0,
            links: Links::Refuse,
            max_bytes: u64::MAX,
            framer: LineFramer::new(max_line_bytes),
        }
    }

    /// For a file that a command could have replaced, with a link on the way to it or with a sparse one of any size.
    #[must_use]
    pub fn distrusting(self) -> Self {
        Self { links: Links::RefuseAll, max_bytes: MAX_CONVERSATION_BYTES, ..self }
    }

    /// Visits the next lines, and says whether there may be more. One that is too long or is not UTF-8 is `None`.
    pub fn read(&mut self, mut visit: impl FnMut(Option<&str>)) -> io::Result<bool> {
        let has_more = self.read_whole_lines(&mut visit)?;
        if !has_more && let Some(last) = self.framer.finish() {
            visit(str::from_utf8(last).ok());
        }
        Ok(has_more)
    }

    /// The same for a file that is still being written, whose last line waits for its end.
    pub fn read_whole_lines(&mut self, mut visit: impl FnMut(Option<&str>)) -> io::Result<bool> {
        let mut file = if let Some(file) = self.file.take() {
            file
        } else {
            let mut file = os::open_regular(&self.path, self.links)?;
            file.seek(SeekFrom::Start(self.offset))?;
            BufReader::with_capacity(CHUNK_BYTES, file)
        };
        if file.get_ref().metadata()?.len() > self.max_bytes {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut chunk = file.fill_buf()?;
        let length = chunk.len();
        while let Some(line) = self.framer.next_line(&mut chunk) {
            visit(if let Line::Whole(bytes) = line { str::from_utf8(bytes).ok() } else { None });
        }
        file.consume(length);
        self.offset += length as u64;
        self.file = (length > 0).then_some(file);
        Ok(length > 0)
    }
}
