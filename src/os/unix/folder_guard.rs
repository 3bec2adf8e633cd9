//! A process that deletes a folder when nobody holds its lifeline any more, even if the host was killed.

use std::ffi::CStr;
use std::io;
use std::path::Path;
use std::sync::{Arc, Weak};

use super::child::OwnChild;
use super::pipe::Descriptor;
use super::script;
use super::sys::c_string;

/// Runs inside the folder, and so can tell whether the path still names it. Neither `rm` nor `find` follows links.
/// Given a `$2`, it removes the parent too, if that is then empty.
const GUARD: &CStr = cr#"trap '' HUP INT TERM
read -r _
[ ! -L "$1" ] && [ "$1" -ef . ] || exit
cd /
rm -rf "$1" || { chmod u+rwx "$1"; find "$1" -type d -exec chmod u+rwx {} \; ; rm -rf "$1"; }
[ -z "$2" ] || rmdir "${1%/*}""#;

#[derive(Debug)]
pub struct FolderGuard {
    process: OwnChild,
    lifeline: Arc<Descriptor>,
}

impl FolderGuard {
    /// `folder` has no links in it. A parent that is `shared` goes with the last folder in it.
    pub fn arm(folder: &Path, shared: bool) -> io::Result<Self> {
        let (path, shared) = (c_string(folder), if shared { c"shared" } else { c"" });
        let (process, lifeline) = script::start_on_lifeline(GUARD, &[c"hostrun-guard", &path, shared], &path, &[])?;
        Ok(Self { process, lifeline: Arc::new(lifeline.into()) })
    }

    /// A tree that keeps it open keeps the folder.
    pub fn lifeline(&self) -> Weak<Descriptor> {
        Arc::downgrade(&self.lifeline)
    }

    /// Returns when the guard has ended.
    pub async fn release(mut self) {
        drop(self.lifeline);
        self.process.reap().await;
    }
}
