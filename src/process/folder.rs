//! A private folder that is deleted when its users are gone, even if the host was killed.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Weak;
use std::time::Duration;

use super::{StartError, runtime};
use crate::os::{self, Descriptor, FileId, FolderGuard};

const RANDOM_LETTERS: usize = 10;

/// How long `close` waits for the guard, which a tree that cannot be killed would hold up for ever.
const GUARD_LIMIT: Duration = Duration::from_secs(10);

/// Its guard deletes it once this value, and every tree that was started with a `hold` on it, is gone.
#[derive(Debug)]
pub struct PrivateFolder {
    path: PathBuf,
    identity: Option<FileId>,
    guard: FolderGuard,
    secret: bool,
}

/// For `Settings::folders`. By itself it keeps nothing alive.
#[derive(Clone, Debug)]
pub struct FolderHold(pub(super) Weak<Descriptor>);

impl PrivateFolder {
    /// Makes a folder that only its owner can enter. The guard is armed when this returns, and the path has no links.
    pub fn create(parent: impl AsRef<Path>, prefix: &str) -> Result<Self, StartError> {
        Self::make(parent.as_ref(), prefix, RANDOM_LETTERS, false)
    }

    /// As `create`, with exactly this name, which must be new.
    pub fn create_named(parent: &Path, name: &str) -> Result<Self, StartError> {
        Self::make(parent, name, 0, false)
    }

    /// As `create`, in a parent that goes with the last such folder in it. If the host dies, the files go at once:
    /// whoever killed it may kill the guard too, before the trees have used up their grace.
    pub fn create_secret(parent: &Path) -> Result<Self, StartError> {
        Self::make(parent, "", RANDOM_LETTERS, true)
    }

    fn make(parent: &Path, prefix: &str, random_letters: usize, secret: bool) -> Result<Self, StartError> {
        let failed = |source: io::Error| StartError::NoFolder { parent: parent.to_owned(), source };
        runtime()?;
        let real_parent = os::real_path(parent).map_err(failed)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(prefix).rand_bytes(random_letters).disable_cleanup(true);
        // The builder's own error has lost its number.
        let mut errno = None;
        let create = |path: &Path| os::private_folder().create(path).inspect_err(|error| errno = error.raw_os_error());
        let made = builder.make_in(real_parent, create);
        let made = made.map_err(|error| failed(errno.map_or(error, io::Error::from_raw_os_error)))?;
        let path = made.path().to_owned();
        let guard = FolderGuard::arm(&path, secret).inspect_err(|_| drop(std::fs::remove_dir(&path)));
        let guard = guard.map_err(StartError::system("start a private folder's guard"))?;
        Ok(Self { identity: FileId::of(&path), path, guard, secret })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn hold(&self) -> FolderHold {
        FolderHold(self.guard.lifeline())
    }

    /// Deletes a folder that is still empty, at once.
    pub fn discard(self) {
        remove(&self.path, self.secret);
    }

    /// Deletes the folder; call it when its trees have finished. Returns whether the folder is gone.
    pub async fn close(self) -> bool {
        let Self { path, identity, guard, secret } = self;
        let _ = tokio::time::timeout(GUARD_LIMIT, guard.release()).await;
        // The guard may have been killed, or may have had no process to spare for `rm`.
        FileId::of(&path) != identity || os::clean_up(move || remove(&path, secret)).await
    }
}

fn remove(folder: &Path, with_empty_parent: bool) -> bool {
    let gone = std::fs::remove_dir_all(folder).is_ok();
    if let Some(parent) = folder.parent().filter(|_| with_empty_parent) {
        let _ = std::fs::remove_dir(parent);
    }
    gone
}
