//! The system calls that the keeper makes, behind safe functions. All of its `unsafe` is in this folder.
#![allow(
    clippy::cast_possible_truncation,
    clippy::cast_possible_wrap,
    clippy::cast_sign_loss,
    reason = "every argument and result of a system call travels in a register"
)]

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod arch;
pub mod confine;
mod fd;
pub mod mounts;
pub mod sockets;
mod startup;
mod strings;

use core::ffi::CStr;

use crate::protocol::Usage;
use arch::Call;
pub use fd::{Fd, wait_readable};
pub use strings::Strings;

pub const SIGHUP: i32 = 1;
pub const SIGINT: i32 = 2;
pub const SIGKILL: i32 = 9;
pub const SIGTERM: i32 = 15;
pub const SIGCHLD: i32 = 17;
pub const SIGCONT: i32 = 18;
pub const SIGSTOP: i32 = 19;

pub const EPERM: Errno = Errno(1);
pub const ENOENT: Errno = Errno(2);
pub const ESRCH: Errno = Errno(3);
pub const EBADF: Errno = Errno(9);
const ECHILD: Errno = Errno(10);
pub const EACCES: Errno = Errno(13);
const EFAULT: Errno = Errno(14);
pub const EEXIST: Errno = Errno(17);
pub const EINVAL: Errno = Errno(22);
pub const EMFILE: Errno = Errno(24);
pub const EPIPE: Errno = Errno(32);

const SIGNAL_SET_BYTES: usize = 8;
const CLOCK_MONOTONIC: usize = 1;
const WNOHANG: usize = 1;
/// Waits for children with any exit signal.
const WALL: usize = 0x4000_0000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Errno(pub i32);

/// # Safety
/// Each argument that the call takes as an address must be valid for what the call does with it.
unsafe fn call<const N: usize>(call: Call, given: [usize; N]) -> Result<usize, Errno> {
    let arguments = core::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
    // SAFETY: the caller vouches for the arguments.
    checked(unsafe { arch::syscall(call, arguments) })
}

fn checked(result: isize) -> Result<usize, Errno> {
    usize::try_from(result).map_err(|_| Errno(-result as i32))
}

pub fn exit(code: i32) -> ! {
    loop {
        // SAFETY: takes no address.
        let _ = unsafe { call(Call::ExitGroup, [code as usize]) };
    }
}

pub fn own_pid() -> i32 {
    // SAFETY: takes no address.
    unsafe { call(Call::GetPid, []) }.unwrap_or_default() as i32
}

pub fn become_subreaper() -> Result<(), Errno> {
    const PR_SET_CHILD_SUBREAPER: usize = 36;
    // SAFETY: takes no address.
    unsafe { call(Call::Prctl, [PR_SET_CHILD_SUBREAPER, 1]) }.map(drop)
}

/// Has SIGCONT sent whenever the thread that is this process's parent ends, the host's last one included.
pub fn continue_when_orphaned() {
    const PR_SET_PDEATHSIG: usize = 1;
    // SAFETY: takes no address.
    let _ = unsafe { call(Call::Prctl, [PR_SET_PDEATHSIG, SIGCONT as usize]) };
}

/// Has SIGCONT sent at this interval, which is under a second, for as long as each is read.
pub fn continue_every(interval_ms: i64) {
    // A `sigevent`: a value, the signal, and `SIGEV_SIGNAL`, which is 0.
    let mut event = [0_i32; 16];
    event[2] = SIGCONT;
    let (mut timer, schedule) = (0_i32, [[0, interval_ms * 1_000_000]; 2]);
    // SAFETY: reads one sigevent, which is 64 bytes, and writes one int.
    if unsafe { call(Call::TimerCreate, [CLOCK_MONOTONIC, &raw const event as usize, &raw mut timer as usize]) }.is_ok()
    {
        // SAFETY: reads two timespecs.
        let _ = unsafe { call(Call::TimerSetTime, [timer as usize, 0, &raw const schedule as usize]) };
    }
}

pub fn set_name(name: &CStr) {
    const PR_SET_NAME: usize = 15;
    // SAFETY: reads a terminated string.
    let _ = unsafe { call(Call::Prctl, [PR_SET_NAME, name.as_ptr() as usize]) };
}

pub fn change_directory(path: &CStr) -> Result<(), Errno> {
    // SAFETY: reads a terminated string.
    unsafe { call(Call::Chdir, [path.as_ptr() as usize]) }.map(drop)
}

pub fn lead_new_session() -> Result<(), Errno> {
    // SAFETY: takes no address.
    unsafe { call(Call::SetSid, []) }.map(drop)
}

fn signal_set(signals: &[i32]) -> u64 {
    signals.iter().fold(0, |set, signal| set | 1 << (signal - 1))
}

/// Gives every signal its default action.
pub fn reset_signals() {
    let default_action = [0_usize; 4];
    for signal in 1..=SIGNAL_SET_BYTES * 8 {
        // SAFETY: reads one sigaction, which is four words.
        let _ = unsafe { call(Call::SigAction, [signal, &raw const default_action as usize, 0, SIGNAL_SET_BYTES]) };
    }
}

pub fn unblock_signals() -> Result<(), Errno> {
    const SIG_SETMASK: usize = 2;
    let none = 0_u64;
    // SAFETY: reads one signal set.
    unsafe { call(Call::SigProcMask, [SIG_SETMASK, &raw const none as usize, 0, SIGNAL_SET_BYTES]) }.map(drop)
}

pub fn signal_pid(pid: i32, signal: i32) {
    if pid > 1 {
        // SAFETY: takes no address.
        let _ = unsafe { call(Call::Kill, [pid as usize, signal as usize]) };
    }
}

/// `ESRCH` if `pid` names any other thread.
pub fn signal_first_thread(pid: i32, signal: i32) -> Result<(), Errno> {
    if pid <= 1 {
        return Err(ESRCH);
    }
    // SAFETY: takes no address.
    unsafe { call(Call::TgKill, [pid as usize, pid as usize, signal as usize]) }.map(drop)
}

pub fn now_ms() -> i64 {
    let mut time = [0_i64; 2];
    // SAFETY: writes one timespec, which is two 64-bit numbers.
    let _ = unsafe { call(Call::ClockGetTime, [CLOCK_MONOTONIC, &raw mut time as usize]) };
    let [seconds, nanos] = time;
    seconds * 1000 + nanos / 1_000_000
}

pub enum Reaped {
    /// `usage` includes that of the processes which it waited for.
    Child {
        pid: i32,
        wait_status: i32,
        usage: Usage,
    },
    NoneEnded,
    NoChildren,
}

pub fn reap_any() -> Reaped {
    const ANY_CHILD: usize = -1_isize as usize;
    let (mut wait_status, mut usage) = (0_i32, [0_i64; 18]);
    let arguments = [ANY_CHILD, &raw mut wait_status as usize, WNOHANG | WALL, &raw mut usage as usize];
    // SAFETY: writes one int, and one rusage, which is eighteen 64-bit numbers.
    match unsafe { call(Call::Wait4, arguments) } {
        Err(ECHILD) => Reaped::NoChildren,
        Ok(0) | Err(_) => Reaped::NoneEnded,
        Ok(pid) => Reaped::Child { pid: pid as i32, wait_status, usage: usage_in(&usage) },
    }
}

pub fn reap(pid: i32) {
    // SAFETY: takes no address but null.
    let _ = unsafe { call(Call::Wait4, [pid as usize, 0, WALL]) };
}

/// Waits for the child's end, and wakes it whenever it is stopped.
pub fn outlive(pid: i32) {
    const WUNTRACED: usize = 2;
    const STOPPED: i32 = 0x7f;
    let mut wait_status = 0_i32;
    // SAFETY: writes one int.
    while unsafe { call(Call::Wait4, [pid as usize, &raw mut wait_status as usize, WUNTRACED | WALL]) }.is_ok()
        && wait_status & 0xff == STOPPED
    {
        signal_pid(pid, SIGCONT);
    }
}

/// Gives the child's pid, or `None` in the child.
pub fn fork() -> Result<Option<i32>, Errno> {
    // SAFETY: without a stack it is a fork, and this program has one thread.
    unsafe { call(Call::Clone, [SIGCHLD as usize]) }.map(|pid| (pid != 0).then_some(pid as i32))
}

/// Memory that lasts as long as this process.
pub fn allocate(bytes: usize) -> Result<&'static mut [u8], Errno> {
    const READ_AND_WRITE: usize = 0x3;
    const PRIVATE_AND_ANONYMOUS: usize = 0x22;
    if bytes == 0 {
        return Ok(&mut []);
    }
    // SAFETY: takes no address but null.
    let start = unsafe { call(Call::Mmap, [0, bytes, READ_AND_WRITE, PRIVATE_AND_ANONYMOUS]) }?;
    // SAFETY: a new mapping of that size, full of zeros, which is never unmapped.
    Ok(unsafe { core::slice::from_raw_parts_mut(start as *mut u8, bytes) })
}

fn usage_in(&[user_seconds, user_micros, system_seconds, system_micros, max_rss_kib, ..]: &[i64; 18]) -> Usage {
    Usage {
        user_micros: user_seconds * 1_000_000 + user_micros,
        system_micros: system_seconds * 1_000_000 + system_micros,
        max_rss_bytes: max_rss_kib * 1024,
    }
}

/// Runs `child` in a new process that shares this one's memory, and returns when that has executed a program or
/// returned from `child`.
pub fn vfork<F: FnMut()>(mut child: F) -> Result<i32, Errno> {
    const CLONE_VM: usize = 0x100;
    const CLONE_VFORK: usize = 0x4000;
    const NOT_EXECUTED: i32 = 127;

    extern "C" fn enter<F: FnMut()>(child: &mut F) -> ! {
        child();
        exit(NOT_EXECUTED)
    }

    let mut stack = core::mem::MaybeUninit::<[u128; 1024]>::uninit();
    let stack_top = stack.as_mut_ptr().wrapping_add(1) as usize;
    let flags = CLONE_VM | CLONE_VFORK | SIGCHLD as usize;
    // SAFETY: the child has an aligned stack of its own, and this process sleeps for as long as the child uses it.
    checked(unsafe { arch::clone(flags, stack_top, enter::<F> as *const () as usize, &raw mut child as usize) })
        .map(|pid| pid as i32)
}
