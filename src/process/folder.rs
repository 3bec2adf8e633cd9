//! A private folder that is deleted when its users are gone, even if the host was killed.

use std::ffi::CStr;
use std::fs::{self, Permissions};
use std::io::{self, PipeWriter};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::child::OwnChild;
use super::program::c_string;
use super::{StartError, runtime, script};

/// Runs inside the folder, and so can tell whether the path still names it. Neither `rm` nor `find` follows links.
/// Given a `$2`, it removes the parent too, if that is then empty.
const GUARD: &CStr = cr#"trap '' HUP INT TERM
read -r _
[ ! -L "$1" ] && [ "$1" -ef . ] || exit
cd /
rm -rf "$1" || { chmod u+rwx "$1"; find "$1" -type d -exec chmod u+rwx {} \; ; rm -rf "$1"; }
[ -z "$2" ] || rmdir "${1%/*}""#;

const RANDOM_LETTERS: usize = 10;

/// How long `close` waits for the guard, which a tree that cannot be killed would hold up for ever.
const GUARD_LIMIT: Duration = Duration::from_secs(10);

/// Its guard deletes it once this value, and every tree that was started with a `hold` on it, is gone.
#[derive(Debug)]
pub struct PrivateFolder {
    path: PathBuf,
    identity: Option<(u64, u64)>,
    guard: OwnChild,
    lifeline: Arc<PipeWriter>,
}

/// For `Settings::folders`. By itself it keeps nothing alive.
#[derive(Clone, Debug)]
pub struct FolderHold(pub(super) Weak<PipeWriter>);

impl PrivateFolder {
    /// Makes a folder that only its owner can enter. The guard is armed when this returns, and the path has no links.
    pub fn create(parent: impl AsRef<Path>, prefix: &str) -> Result<Self, StartError> {
        Self::make(parent.as_ref(), prefix, RANDOM_LETTERS, c"")
    }

    /// As `create`, with exactly this name, which must be new.
    pub fn create_named(parent: &Path, name: &str) -> Result<Self, StartError> {
        Self::make(parent, name, 0, c"")
    }

    /// As `create`, in a parent that goes with the last such folder in it.
    pub fn create_in_shared(parent: &Path) -> Result<Self, StartError> {
        Self::make(parent, "", RANDOM_LETTERS, c"shared")
    }

    fn make(parent: &Path, prefix: &str, random_letters: usize, shared: &CStr) -> Result<Self, StartError> {
        let failed = |source: io::Error| StartError::NoFolder { parent: parent.to_owned(), source };
        runtime()?;
        let real_parent = parent.canonicalize().map_err(failed)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(prefix).rand_bytes(random_letters).permissions(Permissions::from_mode(0o700));
        let made = builder.tempdir_in(real_parent).map_err(failed)?;
        let path = c_string(made.path().as_os_str(), || "a folder's name".to_owned())?;
        let (guard, lifeline) = script::start_on_lifeline(GUARD, &[c"hostrun-guard", &path, shared], &path, &[])
            .map_err(StartError::system("start a private folder's guard"))?;
        Ok(Self { identity: identity_of(made.path()), path: made.keep(), guard, lifeline: Arc::new(lifeline) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn hold(&self) -> FolderHold {
        FolderHold(Arc::downgrade(&self.lifeline))
    }

    /// Deletes the folder; call it when its trees have finished. Returns whether the folder is gone.
    pub async fn close(self) -> bool {
        let Self { path, identity, mut guard, lifeline } = self;
        drop(lifeline);
        let _ = tokio::time::timeout(GUARD_LIMIT, guard.reap()).await;
        // The guard may have been killed, or may have had no process to spare for `rm`.
        identity_of(&path) != identity || tokio::fs::remove_dir_all(&path).await.is_ok()
    }
}

fn identity_of(path: &Path) -> Option<(u64, u64)> {
    fs::symlink_metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()))
}
