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

/// The user and the group that a command is given. It then has no further groups, where the host may drop those.
#[derive(Clone, Copy, Debug, Default)]
pub struct Account {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
}

impl Account {
    pub fn is_the_hosts(self) -> bool {
        use nix::unistd::{getegid, getgid};
        self.has_the_hosts_user() && self.gid.is_none_or(|gid| [getgid(), getegid()] == [gid.into(); 2])
    }

    pub(super) fn has_the_hosts_user(self) -> bool {
        use nix::unistd::{geteuid, getuid};
        self.uid.is_none_or(|uid| [getuid(), geteuid()] == [uid.into(); 2])
    }
}
