//! How much memory a process holds on macOS: its physical footprint, which Activity Monitor shows as "Memory".

use std::mem::MaybeUninit;

use nix::errno::Errno;

use super::{HeldMemory, Listed, describe_process, own_pid};

/// A sandbox around the host can deny it.
pub fn has_process_table() -> bool {
    describe_process(own_pid()).and(held_memory(own_pid())).is_some()
}

pub fn held_memory(pid: i32) -> Option<HeldMemory> {
    let mut usage = MaybeUninit::<libc::rusage_info_v2>::zeroed();
    // SAFETY: writes one structure of the version that is named.
    Errno::result(unsafe { libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V2, usage.as_mut_ptr().cast()) }).ok()?;
    // SAFETY: the structure is plain numbers, and it started as zeros.
    let footprint = unsafe { usage.assume_init() }.ri_phys_footprint;
    Some(HeldMemory { at_least: footprint, at_most: footprint })
}

/// The system has no finer figure.
pub fn memory_share(process: &Listed) -> u64 {
    held_memory(process.pid).unwrap_or_default().at_most
}
