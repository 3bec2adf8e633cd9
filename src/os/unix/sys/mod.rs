//! The system calls that no safe wrapper covers. All of the engine's `unsafe` is in this folder.

#[cfg_attr(target_os = "linux", path = "account_linux.rs")]
#[cfg_attr(target_os = "macos", path = "account_macos.rs")]
mod account;
#[cfg_attr(target_os = "linux", path = "caller_linux.rs")]
#[cfg_attr(target_os = "macos", path = "caller_macos.rs")]
mod caller;
#[cfg_attr(target_os = "linux", path = "memory_linux.rs")]
#[cfg_attr(target_os = "macos", path = "memory_macos.rs")]
mod memory;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod platform;
mod terminal;

use std::ffi::{CStr, CString, OsStr, c_char};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::unistd::{Pid, getpgid, getsid};

use super::environment::Environment;
use super::signal::Signal;
pub use super::user::Account;
use crate::os::{HeldMemory, Resources};
pub use caller::Caller;
pub use memory::{has_process_table, held_memory, memory_share};
pub use platform::*;
pub use terminal::*;

/// A new process: the leader of its own session, with default signal handling and no descriptors but `fds`.
pub struct Spawn<'a> {
    pub file: Executable<'a>,
    pub argv: &'a [&'a CStr],
    pub env: &'a Environment,
    pub cwd: Option<&'a CStr>,
    /// These become its descriptors 0, 1, 2 and so on.
    pub fds: &'a [&'a OwnedFd],
    /// Descriptor 1 becomes its controlling terminal.
    pub has_terminal: bool,
    /// The `cgroup.procs` file of a cgroup to join before the exec.
    pub cgroup: Option<&'a CStr>,
    /// Default: the thread that starts it.
    pub caller: Option<&'a Caller>,
    /// Taken on after all else, in place of the caller's.
    pub account: Option<Account>,
    /// Gets its pid, as a line. On Linux that is before the exec, so that a host which dies at once has still told it.
    pub pid_to: Option<&'a io::PipeWriter>,
}

#[derive(Clone, Copy)]
pub enum Executable<'a> {
    Path(&'a CStr),
    /// Unlike any other program, it starts with every signal blocked, and ignores those that the host does.
    #[cfg(target_os = "linux")]
    Keeper(BorrowedFd<'a>),
}

/// The step at which a start failed.
#[derive(Debug)]
pub enum SpawnError {
    Fork(io::Error),
    Caller(io::Error),
    Account(io::Error),
    Cwd(io::Error),
    Cgroup(io::Error),
    Exec(io::Error),
}

/// What the process table says about one process.
#[derive(Clone, Copy, Debug)]
pub struct Listed {
    pub pid: i32,
    pub parent: i32,
    pub session: i32,
    /// In a unit of the platform's. With the pid, it names one process for good.
    pub started: u64,
    pub living: bool,
    pub stopped: bool,
}

/// The caller has refused any NUL.
pub fn c_string(text: impl AsRef<OsStr>) -> CString {
    CString::new(text.as_ref().as_encoded_bytes()).unwrap_or_default()
}

pub fn own_pid() -> i32 {
    nix::unistd::getpid().as_raw()
}

pub fn session_of(pid: i32) -> Option<i32> {
    getsid(Some(Pid::from_raw(pid))).ok().map(Pid::as_raw)
}

pub fn group_of(pid: i32) -> Option<i32> {
    getpgid(Some(Pid::from_raw(pid))).ok().map(Pid::as_raw)
}

/// In a unit of the platform's. With the pid, it names one process for good.
pub fn start_time(pid: i32) -> Option<u64> {
    describe_process(pid).map(|process| process.started)
}

fn terminated_list<'a>(strings: impl Iterator<Item = &'a CStr>) -> Vec<*const c_char> {
    strings.map(CStr::as_ptr).chain([std::ptr::null()]).collect()
}

/// The caller must have pinned `pid`.
pub fn signal_process(pid: i32, signal: Signal) {
    if pid > 1 && pid != own_pid() {
        // SAFETY: takes no address.
        unsafe { libc::kill(pid, signal.number()) };
    }
}

/// The caller must have pinned `leader`.
pub fn signal_group(leader: i32, signal: Signal) {
    if leader > 1 && leader != nix::unistd::getpgrp().as_raw() {
        // SAFETY: takes no address.
        unsafe { libc::killpg(leader, signal.number()) };
    }
}

/// The wait status of a child that has ended. It stays unreaped, so that its pid cannot be reused.
pub fn peek_status(pid: i32) -> io::Result<Option<i32>> {
    let mut information = MaybeUninit::<libc::siginfo_t>::zeroed();
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: writes one siginfo.
    Errno::result(unsafe { libc::waitid(libc::P_PID, pid.cast_unsigned(), information.as_mut_ptr(), options) })?;
    // SAFETY: a siginfo is plain numbers, and this one started as zeros.
    let information = unsafe { information.assume_init() };
    // SAFETY: `waitid` fills in the fields of a child's change of state.
    let status = unsafe { information.si_status() };
    Ok(match information.si_code {
        libc::CLD_EXITED => Some(status << 8),
        libc::CLD_KILLED | libc::CLD_DUMPED => Some(status),
        _ => None,
    })
}

/// Reaps a child if it has ended, and returns what it used.
pub fn try_reap(pid: i32) -> io::Result<Option<Resources>> {
    const RSS_UNIT_BYTES: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };
    let mut status = 0;
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: writes one int and one rusage.
    if Errno::result(unsafe { libc::wait4(pid, &raw mut status, libc::WNOHANG, usage.as_mut_ptr()) })? == 0 {
        return Ok(None);
    }
    // SAFETY: a rusage is plain numbers, and this one started as zeros.
    let usage = unsafe { usage.assume_init() };
    #[allow(clippy::useless_conversion, reason = "microseconds are 32 bits wide on macOS")]
    let time =
        |time: libc::timeval| Duration::from_micros((time.tv_sec * 1_000_000 + i64::from(time.tv_usec)).unsigned_abs());
    let max_rss_bytes = usage.ru_maxrss.unsigned_abs() * RSS_UNIT_BYTES;
    Ok(Some(Resources { user: time(usage.ru_utime), system: time(usage.ru_stime), max_rss_bytes }))
}

/// Programs expect their standard descriptors to block. As in Node, the original then blocks too.
pub fn duplicate_blocking(fd: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: takes no address, and fails cleanly if the descriptor is not open.
    let copy = Errno::result(unsafe { libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 3) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    let copy = unsafe { OwnedFd::from_raw_fd(copy) };
    let flags = OFlag::from_bits_retain(fcntl(&copy, FcntlArg::F_GETFL)?);
    if flags.contains(OFlag::O_NONBLOCK) {
        fcntl(&copy, FcntlArg::F_SETFL(flags - OFlag::O_NONBLOCK))?;
    }
    Ok(copy)
}

pub fn pipe_without_signal() -> io::Result<(io::PipeReader, io::PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    write_without_signal(writer.as_fd())?;
    Ok((reader, writer))
}

/// How many bytes are waiting in a pipe.
pub fn unread_bytes(pipe: BorrowedFd) -> usize {
    let mut count: libc::c_int = 0;
    // SAFETY: writes one int.
    unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &raw mut count) };
    count.try_into().unwrap_or(0)
}
