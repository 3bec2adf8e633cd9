//! Carries a conversation of a CLI that keeps all in one database. In `stateDir` each has a database of its own, in a
//! folder named for its id, so that commands see no other.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::conversations::{MAX_CONVERSATION_BYTES, copy, make_folder};

const MAX_ID_BYTES: usize = 128;

pub struct Database {
    /// The first is the database, and the others may be missing.
    files: &'static [&'static str],
    state: PathBuf,
    working: PathBuf,
    /// The one stored conversation that this run may replace.
    own: Option<String>,
}

impl Database {
    /// An unknown id copies nothing, and the CLI then refuses it.
    pub fn open(
        files: &'static [&'static str],
        state: PathBuf,
        working: PathBuf,
        resume: Option<&str>,
        forks: bool,
    ) -> io::Result<Self> {
        make_folder(&state)?;
        let stored = resume.filter(|id| is_plain(id) && state.join(id).is_dir());
        stored.map(|id| copy_all(files, &state.join(id), &working)).transpose()?;
        Ok(Self { files, state, working, own: stored.filter(|_| !forks).map(String::from) })
    }

    /// Call it once no command is left. A command can have forged `id`.
    pub fn save(self, id: Option<&str>) -> io::Result<()> {
        let Some(id) = id else { return Ok(()) };
        let target = self.state.join(id);
        let is_own = self.own.as_deref() == Some(id);
        if !is_plain(id) || (!is_own && target.symlink_metadata().is_ok()) {
            return Err(io::Error::other("its id is no plain name, or another conversation has it"));
        }
        // A database must never meet the log of another version of it, so the folder is replaced whole.
        let staging = tempfile::tempdir_in(&self.state)?;
        let [new, old] = ["new", "old"].map(|name| staging.path().join(name));
        copy_all(self.files, &self.working, &new)?;
        if is_own {
            fs::rename(&target, &old)?;
        }
        fs::rename(new, &target).inspect_err(|_| drop(fs::rename(old, &target)))
    }
}

fn is_plain(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len()) && id.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
}

fn copy_all(files: &[&str], from: &Path, to: &Path) -> io::Result<()> {
    let mut budget = MAX_CONVERSATION_BYTES;
    files.iter().enumerate().try_for_each(|(index, name)| match copy(from, to, Path::new(name), &mut budget) {
        Err(cause) if index > 0 && cause.kind() == ErrorKind::NotFound => Ok(()),
        copied => copied,
    })
}
