//! The folders of one isolated run.
//!
//! ```text
//! $TMPDIR/hostrun-<uid>/<random>/   the credential and the conversation: hidden
//! $TMPDIR/hostrun-<random>/         HOME and TMPDIR: readable
//! ```
//!
//! A run hides all of `hostrun-<uid>`. Were it to hide only its own copy of the credential, its tools could read that
//! of the run beside it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::IsolationError;
use super::boundary::Boundary;
use super::files::create_private_folder;
use super::paths::literal;
use crate::os;
use crate::process::{Environment, FolderHold, PrivateFolder, StartError};

/// A sandbox may put sockets in the open folder, and a socket's whole path must fit in 108 bytes.
const MAX_TEMPORARY_PATH_BYTES: usize = 48;

/// Another run that ends may remove the shared folder just after we have made it.
const ATTEMPTS: usize = 8;

pub struct PrivateHome {
    secret: PrivateFolder,
    open: PrivateFolder,
}

impl PrivateHome {
    /// Makes the folders, and has `boundary` hide the secret one.
    pub fn create(env: &Environment, boundary: &mut Boundary) -> Result<Self, IsolationError> {
        let fit = temporary_folders(env, |path| !path.starts_with(&boundary.workspace) && !boundary.is_hidden(path));
        let short = fit.iter().find(|path| path.as_os_str().len() <= MAX_TEMPORARY_PATH_BYTES);
        let (first, short) = fit.first().zip(short).ok_or(IsolationError::NoTemporaryFolder)?;
        let shared = first.join(format!("hostrun-{}", os::user_id()));
        let secret = create_secret(&shared)?;
        let hidden = boundary.hide("the folder of staged credentials", &shared);
        match hidden.and_then(|_| Ok(PrivateFolder::create(short, "hostrun-")?)) {
            Ok(open) => Ok(Self { secret, open }),
            Err(error) => {
                secret.discard();
                Err(error)
            }
        }
    }

    pub fn secret_folder(&self) -> &Path {
        self.secret.path()
    }

    /// A path that tools cannot read.
    pub fn secret(&self, name: &str) -> PathBuf {
        self.secret.path().join(name)
    }

    /// Makes a folder that tools cannot read.
    pub fn make_secret_folder(&self, name: &str) -> Result<PathBuf, IsolationError> {
        let path = self.secret(name);
        create_private_folder(&path).map(|()| path)
    }

    /// Makes a folder that tools can read.
    pub fn open_folder(&self, name: &str) -> Result<PathBuf, IsolationError> {
        let path = self.open.path().join(name);
        create_private_folder(&path).map(|()| path)
    }

    pub fn holds(&self) -> [FolderHold; 2] {
        [self.secret.hold(), self.open.hold()]
    }

    /// Returns whether both folders are gone.
    pub async fn close(self) -> bool {
        tokio::join!(self.secret.close(), self.open.close()) == (true, true)
    }
}

/// The one folder of an enclosed run, in a place that every other sandbox hides.
pub fn create_hidden(env: &Environment, is_apart: impl Fn(&Path) -> bool) -> Result<PrivateFolder, IsolationError> {
    let first = temporary_folders(env, is_apart).into_iter().next();
    create_secret(&first.ok_or(IsolationError::NoTemporaryFolder)?.join(format!("hostrun-{}", os::user_id())))
}

/// In the workspace, tools could change the CLI's settings. In a hidden folder, the sandbox could not start.
fn temporary_folders(env: &Environment, is_apart: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let preferred = env.get("TMPDIR").map_or_else(std::env::temp_dir, PathBuf::from);
    let is_fit = |path: &PathBuf| literal(path).is_ok() && is_apart(path) && path.is_dir() && os::is_writable(path);
    [preferred, "/tmp".into(), "/var/tmp".into()]
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .filter(is_fit)
        .collect()
}

fn create_secret(shared: &Path) -> Result<PrivateFolder, IsolationError> {
    let is_foreign = || shared.symlink_metadata().is_ok_and(|found| !os::is_private_folder(&found));
    let mut attempts_left = ATTEMPTS;
    loop {
        if let Some(source) = os::private_folder().create(shared).err().filter(|e| e.kind() != ErrorKind::AlreadyExists)
        {
            return Err(StartError::NoFolder { parent: shared.parent().unwrap_or(shared).into(), source }.into());
        }
        let made = (!is_foreign()).then(|| PrivateFolder::create_secret(shared));
        attempts_left -= 1;
        match made {
            // Only now that it is not empty can the folder no longer be swapped for another user's.
            Some(Ok(folder)) if !is_foreign() => return Ok(folder),
            Some(Err(_)) if attempts_left > 0 => {}
            Some(Err(error)) => {
                let _ = std::fs::remove_dir(shared);
                return Err(error.into());
            }
            _ => return Err(IsolationError::ForeignFolder(shared.into())),
        }
    }
}
