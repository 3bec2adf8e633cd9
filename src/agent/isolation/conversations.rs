//! Carries one conversation from `stateDir` into an enclosure, and back.
//!
//! The folder itself stays outside: commands could read the other conversations in it, or leave a link that a later
//! CLI would follow. So only regular files come back, and none that names a conversation which this run was not given.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::IsolationError;
use crate::os::{self, Links};

const MAX_STORED_ENTRIES: usize = 10_000_000;
const MAX_WORKING_ENTRIES: usize = 100_000;
const MAX_DEPTH: usize = 8;
/// Of all the files that are copied one way.
pub const MAX_CONVERSATION_BYTES: u64 = 2 << 30;
const MAX_HEAD_BYTES: u64 = 16 << 20;

/// How a CLI stores its conversations.
pub struct Layout {
    /// In its home. `stateDir` has the same files.
    pub folder: &'static str,
    /// The conversation that a path within that folder belongs to.
    pub id_of: fn(&Path) -> Option<&str>,
    /// If the paths have only the start of an id.
    pub id_bytes: Option<usize>,
    /// Reads a file's first line, if that can name other conversations.
    pub relatives: Option<fn(&str) -> Relatives>,
}

#[derive(Default)]
pub struct Relatives {
    /// Which conversation it says that it is.
    pub id: Option<String>,
    /// Whose subagent it is.
    pub parent: Option<String>,
    /// What it was forked from, and cannot be read without.
    pub base: Option<String>,
}

pub struct Conversations {
    layout: &'static Layout,
    state: PathBuf,
    working: PathBuf,
    /// The ids that were copied in, and those of them that this run may change.
    given: BTreeSet<String>,
    own: BTreeSet<String>,
}

struct Stored {
    id: String,
    /// Relative.
    path: PathBuf,
}

impl Conversations {
    /// `state` and `working` have no links. An unknown id copies nothing, and the CLI then refuses it.
    pub fn open(
        layout: &'static Layout,
        state: PathBuf,
        working: PathBuf,
        resume: Option<&str>,
        forks: bool,
    ) -> Result<Self, IsolationError> {
        let mut opened = Self { layout, state, working, given: BTreeSet::new(), own: BTreeSet::new() };
        let resume = resume.map(|id| layout.id_bytes.and_then(|bytes| id.get(..bytes)).unwrap_or(id));
        let filled = make_folder(&opened.state).and_then(|()| resume.map_or(Ok(()), |id| opened.bring(id, forks)));
        filled.map_err(|cause| IsolationError::Unresolved { role: "stateDir", path: opened.state.clone(), cause })?;
        Ok(opened)
    }

    /// Call it once no command is left.
    pub fn save(self) -> io::Result<()> {
        let written = self.list(&self.working, MAX_WORKING_ENTRIES)?;
        let stored: BTreeSet<_> = self.list(&self.state, MAX_STORED_ENTRIES)?.into_iter().map(|file| file.id).collect();
        let is_foreign = |id: &String| stored.contains(id) && !self.given.contains(id);
        let (mut budget, mut outcome) = (MAX_CONVERSATION_BYTES, Ok(()));
        if written.iter().any(|file| is_foreign(&file.id)) {
            outcome = Err(io::Error::other("another conversation has its id"));
        }
        for file in written.iter().filter(|file| self.own.contains(&file.id) || !stored.contains(&file.id)) {
            let Relatives { id, parent, base } = self.relatives(&self.working, file);
            if id.is_none_or(|id| id == file.id) && !parent.iter().chain(&base).any(is_foreign) {
                outcome = outcome.and(copy(&self.working, &self.state, &file.path, &mut budget));
            }
        }
        outcome
    }

    fn bring(&mut self, id: &str, forks: bool) -> io::Result<()> {
        let stored = self.list(&self.state, MAX_STORED_ENTRIES)?;
        let Some(first) = stored.iter().position(|file| file.id == id) else { return Ok(()) };
        // In the order of their paths, a subagent comes after its parent, but for a change of the clock.
        let day = stored[first].path.parent();
        let later = stored.iter().filter(|file| file.path.parent() >= day);
        let children: Vec<_> = later.filter_map(|it| Some((self.relatives(&self.state, it).parent?, &it.id))).collect();
        let mut family = vec![id.to_owned()];
        while let Some(member) = family.pop().filter(|member| self.own.insert(member.clone())) {
            family.extend(children.iter().filter(|(parent, _)| *parent == member).map(|(_, id)| (*id).clone()));
        }
        let (mut wanted, mut budget) = (Vec::from_iter(self.own.clone()), MAX_CONVERSATION_BYTES);
        while let Some(id) = wanted.pop() {
            if !self.given.insert(id.clone()) {
                continue;
            }
            for file in stored.iter().filter(|file| file.id == id) {
                copy(&self.state, &self.working, &file.path, &mut budget)?;
                wanted.extend(self.relatives(&self.state, file).base);
            }
        }
        self.own.retain(|_| !forks);
        Ok(())
    }

    /// The regular files that belong to a conversation.
    fn list(&self, root: &Path, max_entries: usize) -> io::Result<Vec<Stored>> {
        let (mut files, mut folders, mut entries) = (Vec::new(), vec![PathBuf::new()], 0..max_entries);
        if !root.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Ok(files);
        }
        while let Some(folder) = folders.pop() {
            for entry in root.join(&folder).read_dir()? {
                let entry = entry?;
                entries.next().ok_or_else(|| io::Error::other(format!("it has over {max_entries} entries")))?;
                // Another run's temporary file may be gone by now.
                let (path, Ok(kind)) = (folder.join(entry.file_name()), entry.file_type()) else { continue };
                if kind.is_dir() && path.iter().count() < MAX_DEPTH {
                    folders.push(path);
                } else if let Some(id) = (self.layout.id_of)(&path).filter(|_| kind.is_file()) {
                    files.push(Stored { id: id.to_owned(), path });
                }
            }
        }
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(files)
    }

    fn relatives(&self, root: &Path, file: &Stored) -> Relatives {
        let read = || {
            let (parse, mut line) = (self.layout.relatives?, String::new());
            let file = os::open_regular(&root.join(&file.path), Links::RefuseAll).ok()?;
            BufReader::new(file.take(MAX_HEAD_BYTES)).read_line(&mut line).ok()?;
            Some(parse(&line))
        };
        read().unwrap_or_default()
    }
}

/// The copy appears whole, or not at all.
pub(super) fn copy(from: &Path, to: &Path, path: &Path, budget: &mut u64) -> io::Result<()> {
    let source = os::open_regular(&from.join(path), Links::RefuseAll)?;
    let size = source.metadata()?.len();
    let too_large = || io::Error::other(format!("the conversation is over {MAX_CONVERSATION_BYTES} bytes"));
    *budget = budget.checked_sub(size).ok_or_else(too_large)?;
    let target = to.join(path);
    let folder = target.parent().unwrap_or(to);
    make_folder(folder)?;
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut source.take(size), copy.as_file_mut())?;
    copy.persist(target).map(drop).map_err(|failed| failed.error)
}

pub(super) fn make_folder(folder: &Path) -> io::Result<()> {
    if os::destination(folder).as_deref() != Some(folder) {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it has a link"));
    }
    os::private_folder().recursive(true).create(folder)
}
