//! A process that deletes a folder when nobody holds its lifeline any more, even if the host was killed.

use std::ffi::CStr;
use std::io::{self, PipeWriter, Write};
use std::path::Path;
use std::sync::{Arc, Weak};

use super::child::OwnChild;
use super::pipe::Descriptor;
use super::script;
use super::sys::{c_string, pipe_without_signal};

/// Runs inside the folder, and so can tell whether the path still names it. Neither `rm` nor `find` follows links.
/// Given a `$2`, the folder holds secrets. Its files then go as soon as descriptor 3 closes without a line, and at the
/// end its parent goes too, if that is empty. A keeper knows a guard by the first line.
const GUARD: &CStr = cr#"# hostrun-guard
trap '' HUP INT TERM
[ -z "$2" ] || read -r _ <&3 || find . -type f -exec rm -f {} +
read -r _
[ ! -L "$1" ] && [ "$1" -ef . ] || exit
cd /
rm -rf "$1" || { chmod u+rwx "$1"; find "$1" -type d -exec chmod u+rwx {} \; ; rm -rf "$1"; }
[ -z "$2" ] || rmdir "${1%/*}""#;

#[derive(Debug)]
pub struct FolderGuard {
    process: OwnChild,
    lifeline: Arc<Descriptor>,
    /// No tree holds this one.
    secrets_lifeline: Option<PipeWriter>,
}

impl FolderGuard {
    /// `folder` has no links in it. The files of a `secret` one do not outlast the host, even while a tree does, and
    /// its parent goes with the last folder in it.
    pub fn arm(folder: &Path, secret: bool) -> io::Result<Self> {
        let (path, kind) = (c_string(folder), if secret { c"secret" } else { c"" });
        let (watched, secrets_lifeline) = secret.then(pipe_without_signal).transpose()?.unzip();
        let watched = watched.map(Descriptor::from);
        let arguments = [c"hostrun-guard", &path, kind];
        let (process, lifeline) = script::start_on_lifeline(GUARD, &arguments, &path, watched.as_ref().as_slice())?;
        Ok(Self { process, lifeline: Arc::new(lifeline.into()), secrets_lifeline })
    }

    /// A tree that keeps it open keeps the folder.
    pub fn lifeline(&self) -> Weak<Descriptor> {
        Arc::downgrade(&self.lifeline)
    }

    /// Returns when the guard has ended.
    pub async fn release(mut self) {
        if let Some(mut lifeline) = self.secrets_lifeline {
            let _ = lifeline.write_all(b"\n");
        }
        drop(self.lifeline);
        self.process.reap().await;
    }
}
