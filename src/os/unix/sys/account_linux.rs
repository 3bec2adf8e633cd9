//! Gives a command another user and group.

use std::io;
use std::ptr::null;

use nix::errno::Errno;
use nix::sys::prctl::{get_dumpable, set_dumpable};
use nix::unistd::{geteuid, getuid};
use parking_lot::{Mutex, MutexGuard};

use super::Account;

impl Account {
    /// Why hostrun cannot give a command this account. The error is for a host that may not.
    pub fn obstacle(self) -> io::Result<Option<&'static str>> {
        if self.has_the_hosts_user() {
            return Ok(None);
        }
        // A capability that is not root's would not reach the keeper or the watchdog.
        if !getuid().is_root() || !geteuid().is_root() {
            return Err(Errno::EPERM.into());
        }
        Ok((!may_signal_others()).then_some("without CAP_KILL the host could not end another user's processes"))
    }

    /// The user, then the group, as the system calls take them: `u32::MAX` changes nothing.
    pub fn ids(self) -> [u32; 2] {
        [self.uid, self.gid].map(|id| id.unwrap_or(u32::MAX))
    }

    /// For a child that shares the host's memory, where libc's own calls would change every thread of the host.
    pub(super) fn adopt(self) -> nix::Result<()> {
        let [uid, gid] = self.ids();
        // SAFETY: reads nothing. As in Node, a host that may not drop its groups passes them on.
        unsafe { libc::syscall(libc::SYS_setgroups, 0, null::<u32>()) };
        // SAFETY: takes no address.
        Errno::result(unsafe { libc::syscall(libc::SYS_setresgid, gid, gid, gid) })?;
        // SAFETY: takes no address.
        Errno::result(unsafe { libc::syscall(libc::SYS_setresuid, uid, uid, uid) }).map(drop)
    }
}

fn may_signal_others() -> bool {
    const VERSION_3: u32 = 0x2008_0522;
    const CAP_KILL: u32 = 5;
    let (mut header, mut sets) = ([VERSION_3, 0], [0_u32; 6]);
    // SAFETY: updates one header, and writes two sets of three 32-bit numbers, of which the effective one is first.
    unsafe { libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()) };
    sets[0] >> CAP_KILL & 1 == 1
}

/// A child that changes its user while it shares the host's memory turns off the host's core dumps. Dropping this turns
/// them on again.
pub(super) struct Dumpable {
    was: bool,
    /// While they are on, the user of another such child could read the host's memory through it.
    _alone: MutexGuard<'static, ()>,
}

impl Dumpable {
    pub fn keep() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        Self { _alone: TURN.lock(), was: get_dumpable() == Ok(true) }
    }
}

impl Drop for Dumpable {
    fn drop(&mut self) {
        if self.was {
            let _ = set_dumpable(true);
        }
    }
}
