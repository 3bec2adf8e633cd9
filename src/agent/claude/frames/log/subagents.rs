//! The subagents' files, which lie in `SESSION/subagents` beside the log.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::events::{MAX_SUBAGENTS, Tally, short_id};
use crate::json::{Json, fields_of, shape};
use crate::os::{self, Links};

const MAX_ENTRIES: usize = 100_000;
const MAX_META_BYTES: usize = 64 * 1024;

shape! {
    struct Meta<'a> { call_id = "toolUseId": Json<'a> }
}

#[derive(Default)]
pub struct Subagents {
    /// Where the log is, if it is a file.
    folder: Option<PathBuf>,
    listed_sessions: HashSet<String>,
    files: Vec<File>,
    entries: usize,
}

struct File {
    /// It is taken when it is read.
    path: Option<PathBuf>,
    agent_id: String,
    call_id: Option<String>,
    session_id: String,
}

impl Subagents {
    pub fn beside(log: Option<&Path>) -> Self {
        Self { folder: log.and_then(Path::parent).map(Path::to_owned), ..Self::default() }
    }

    pub fn started_by(&mut self, call_id: &str) -> Option<PathBuf> {
        self.files.iter_mut().find(|file| file.call_id.as_deref() == Some(call_id))?.path.take()
    }

    /// Whether it has a file. An older CLI puts that right beside the log.
    pub fn has(&mut self, agent_id: &str) -> bool {
        if self.files.iter().any(|file| file.agent_id == agent_id) {
            return true;
        }
        let folder = self.folder.as_ref().filter(|_| is_name(agent_id) && self.files.len() < MAX_SUBAGENTS);
        let path = folder.map(|folder| folder.join(format!("agent-{agent_id}.jsonl"))).filter(|path| path.exists());
        path.and_then(|path| File::at(path, "")).map(|file| self.files.push(file)).is_some()
    }

    pub fn named(&mut self, agent_id: &str) -> Option<PathBuf> {
        self.files.iter_mut().find(|file| file.agent_id == agent_id)?.path.take()
    }

    /// One of the session's files that no call has named, with the id that stands for that call.
    pub fn left_over(&mut self, session_id: &str) -> Option<(PathBuf, String)> {
        let file = self.files.iter_mut().find(|file| file.path.is_some() && file.session_id == session_id)?;
        Some((file.path.take()?, file.call_id.clone().unwrap_or_else(|| file.agent_id.clone())))
    }

    /// Finds a session's files.
    pub fn list(&mut self, session_id: &str, tally: &mut Tally) {
        let Some(folder) = self.folder.as_ref().filter(|_| is_name(session_id)) else { return };
        if self.listed_sessions.len() == MAX_SUBAGENTS || !self.listed_sessions.insert(session_id.to_owned()) {
            return;
        }
        let (mut folders, known) = (vec![folder.join(session_id).join("subagents")], self.files.len());
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                self.entries += 1;
                if self.entries > MAX_ENTRIES || self.files.len() == MAX_SUBAGENTS {
                    return tally.warn(&format!("only the files of {} subagents are read", self.files.len()));
                }
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(entry.path());
                } else {
                    self.files.extend(File::at(entry.path(), session_id));
                }
            }
        }
        self.files[known..].sort_by(|one, other| one.path.cmp(&other.path));
    }
}

impl File {
    fn at(path: PathBuf, session_id: &str) -> Option<Self> {
        let agent_id = path.file_name()?.to_str()?.strip_prefix("agent-")?.strip_suffix(".jsonl")?.to_owned();
        let meta =
            os::read_regular(&path.with_extension("meta.json"), Links::Refuse, MAX_META_BYTES).unwrap_or_default();
        let call_id = short_id(fields_of::<Meta>(&String::from_utf8_lossy(&meta)).call_id);
        Some(Self { path: Some(path), agent_id, call_id, session_id: session_id.to_owned() })
    }
}

/// An id comes from the log, so it must not lead out of the folder.
fn is_name(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
