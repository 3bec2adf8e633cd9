//! Who asked for a command. `posix_spawn` can set no user, so a start by another is refused.

use nix::unistd::{getegid, geteuid, getgid, getuid};

#[derive(Debug, PartialEq, Eq)]
pub struct Caller([u32; 4]);

impl Caller {
    /// Whether a start on another thread can give all of this to its command.
    pub const IS_PASSED_ON: bool = false;

    pub fn now() -> Self {
        Self([getuid().as_raw(), geteuid().as_raw(), getgid().as_raw(), getegid().as_raw()])
    }
}
