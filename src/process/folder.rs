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

    /// As `create`, in a parent that goes with the last such folder in it.
    pub fn create_in_shared(parent: &Path) -> Result<Self, StartError> {
        Self::make(parent, "", RANDOM_LETTERS, true)
    }

    fn make(parent: &Path, prefix: &str, random_letters: usize, shared: bool) -> Result<Self, StartError> {
        let failed = |source: io::Error| StartError::NoFolder { parent: parent.to_owned(), source };
        runtime()?;
        let real_parent = parent.canonicalize().map_err(failed)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(prefix).rand_bytes(random_letters).disable_cleanup(true);
        let made = builder.make_in(real_parent, |path| os::private_folder().create(path)).map_err(failed)?;
        let path = made.path().to_owned();
        let guard = FolderGuard::arm(&path, shared).inspect_err(|_| drop(std::fs::remove_dir(&path)));
        let guard = guard.map_err(StartError::system("start a private folder's guard"))?;
        Ok(Self { identity: FileId::of(&path), path, guard })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn hold(&self) -> FolderHold {
        FolderHold(self.guard.lifeline())
    }

    /// Deletes the folder; call it when its trees have finished. Returns whether the folder is gone.
    pub async fn close(self) -> bool {
        let Self { path, identity, guard } = self;
        let _ = tokio::time::timeout(GUARD_LIMIT, guard.release()).await;
        // The guard may have been killed, or may have had no process to spare for `rm`.
        FileId::of(&path) != identity || tokio::fs::remove_dir_all(&path).await.is_ok()
    }
}
