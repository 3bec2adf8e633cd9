//! The user that the host acts as.

use std::path::PathBuf;

use nix::unistd::{User, geteuid};

pub fn user_id() -> u32 {
    geteuid().as_raw()
}

/// By the user database, whatever `HOME` says.
pub fn account_home() -> Option<PathBuf> {
    User::from_uid(geteuid()).ok().flatten().map(|user| user.dir)
}
