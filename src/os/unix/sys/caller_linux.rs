//! What a command inherits from the thread that asked for it, though another thread starts it later.

use std::ffi::{c_int, c_long};
use std::fs::File;
use std::io::Read;
use std::ptr::null;

use nix::errno::Errno;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{Gid, getegid, geteuid, getgid, getgroups, getuid};

/// From `RLIMIT_CPU` to `RLIMIT_RTTIME`.
const RESOURCES: usize = 16;

/// Soft, then hard.
type Limit = [u64; 2];

#[derive(Debug)]
pub struct Caller {
    /// Real, then effective.
    users: [u32; 2],
    main_groups: [u32; 2],
    groups: Vec<u32>,
    /// `None` without /proc, or at the limit on descriptors.
    umask: Option<Mode>,
    niceness: c_int,
    limits: [Limit; RESOURCES],
}

impl Caller {
    /// Whether a start on another thread can give all of this to its command.
    pub const IS_PASSED_ON: bool = true;

    pub fn now() -> Self {
        Self {
            users: users(),
            main_groups: main_groups(),
            groups: getgroups().unwrap_or_default().into_iter().map(Gid::as_raw).collect(),
            umask: read_umask(),
            niceness: niceness(),
            limits: std::array::from_fn(|resource| swap_limit(resource, None)),
        }
    }

    /// Where `adopt`, which must not allocate, can list the groups that it has.
    pub(super) fn room_for_groups(&self) -> Vec<u32> {
        vec![0; self.groups.len() + 1]
    }

    /// For a child that shares the host's memory. It fails if the host has given up the user or a group for good.
    ///
    /// libc's own calls would change the ids of every thread of the host. Nothing is set that is right already, since
    /// a seccomp filter may end a process for trying.
    pub(super) fn adopt(&self, room: &mut [u32]) -> nix::Result<()> {
        // SAFETY: writes within the slice.
        let count = unsafe { libc::getgroups(room.len().try_into().unwrap_or(0), room.as_mut_ptr()) };
        let same_groups = usize::try_from(count).is_ok_and(|count| room.get(..count) == Some(&self.groups));
        let same_ids = same_groups && users() == self.users && main_groups() == self.main_groups;
        if !same_ids {
            // The rest needs privileges, which the host may only have put aside.
            let _ = set_ids(libc::SYS_setresuid, [u32::MAX, 0]);
        }
        if let Some(mask) = self.umask {
            umask(mask);
        }
        // A priority or a hard limit that can no longer be had stays as low as it is.
        for (resource, limit) in self.limits.iter().enumerate() {
            if swap_limit(resource, None) != *limit {
                swap_limit(resource, Some(limit));
            }
        }
        if niceness() != self.niceness {
            // SAFETY: takes no address.
            unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, self.niceness) };
        }
        if same_ids {
            return Ok(());
        }
        if !same_groups {
            // SAFETY: reads within the vector.
            Errno::result(unsafe { libc::syscall(libc::SYS_setgroups, self.groups.len(), self.groups.as_ptr()) })?;
        }
        set_ids(libc::SYS_setresgid, self.main_groups)?;
        set_ids(libc::SYS_setresuid, self.users)
    }
}

fn users() -> [u32; 2] {
    [getuid().as_raw(), geteuid().as_raw()]
}

fn main_groups() -> [u32; 2] {
    [getgid().as_raw(), getegid().as_raw()]
}

/// An id of `u32::MAX` stays as it is. The exec sets the saved id.
fn set_ids(call: c_long, [real, effective]: [u32; 2]) -> nix::Result<()> {
    // SAFETY: takes no address.
    Errno::result(unsafe { libc::syscall(call, real, effective, u32::MAX) }).map(drop)
}

/// Each thread has its own.
fn niceness() -> c_int {
    // SAFETY: takes no address.
    unsafe { libc::getpriority(libc::PRIO_PROCESS, 0) }
}

fn swap_limit(resource: usize, new: Option<&Limit>) -> Limit {
    let mut old = Limit::default();
    // SAFETY: reads one pair of 64-bit numbers unless its address is null, and writes another.
    unsafe {
        libc::syscall(libc::SYS_prlimit64, 0, resource, new.map_or(null(), |new| new.as_ptr()), old.as_mut_ptr())
    };
    old
}

/// The system call tells the mask only by changing it, which the host's other threads would feel.
fn read_umask() -> Option<Mode> {
    const LABEL: &[u8] = b"\nUmask:\t";
    let mut status = [0; 128];
    let length = File::open("/proc/self/status").ok()?.read(&mut status).ok()?;
    let digits = status[memchr::memmem::find(&status[..length], LABEL)? + LABEL.len()..].get(..4)?;
    Mode::from_bits(u32::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()?)
}
