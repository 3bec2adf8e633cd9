//! Starting and listing processes on Linux.

use std::convert::Infallible;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, SysconfVar};
use procfs_core::process::{MountInfos, Stat};
use procfs_core::{FromRead, ProcessCGroups};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{Caller, Executable, Listed, Spawn, SpawnError, terminated_list};
use crate::os::Signal;

const CHILD_STACK_BYTES: usize = 64 * 1024;
const NOT_EXECUTED: c_int = 127;

/// Before Linux 5.11 stray descriptors are closed one by one, up to this number.
const MAX_STRAY_FD: RawFd = 4096;

/// Everything that the child uses. It is made beforehand, since the child must not allocate or take a lock.
struct Plan<'a> {
    spawn: &'a Spawn<'a>,
    argv: Vec<*const c_char>,
    envp: Vec<*const c_char>,
    fds: Vec<RawFd>,
    groups: Vec<u32>,
    failure: Option<SpawnError>,
}

/// The child shares the host's memory until its exec, so the cost does not grow with the host, as a fork's does.
pub fn spawn(spawn: &Spawn) -> Result<i32, SpawnError> {
    let mut plan = Plan {
        spawn,
        argv: terminated_list(spawn.argv.iter().copied()),
        envp: terminated_list(spawn.env.entries()),
        fds: spawn.fds.iter().map(|fd| fd.as_raw_fd()).collect(),
        groups: spawn.caller.map(Caller::room_for_groups).unwrap_or_default(),
        failure: None,
    };
    let mut stack = Box::<[u128]>::new_uninit_slice(CHILD_STACK_BYTES / size_of::<u128>());
    let stack_top = stack.as_mut_ptr_range().end.cast();
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;

    let _dumpable = spawn.account.map(|_| super::account::Dumpable::keep());
    // One of the host's handlers must never run in the child, on the host's memory.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK).map_err(failed(SpawnError::Fork))?;
    // SAFETY: the child has a stack of its own, and this thread sleeps for as long as the child uses it or `plan`.
    let pid = Errno::result(unsafe { libc::clone(enter_child, stack_top, flags, (&raw mut plan).cast()) });
    let _ = mask.thread_set_mask();

    let pid = pid.map_err(failed(SpawnError::Fork))?;
    let Some(failure) = plan.failure else { return Ok(pid) };
    while nix::sys::wait::waitpid(Pid::from_raw(pid), None) == Err(Errno::EINTR) {}
    Err(failure)
}

fn failed(step: fn(io::Error) -> SpawnError) -> impl Fn(Errno) -> SpawnError {
    move |errno| step(errno.into())
}

extern "C" fn enter_child(plan: *mut c_void) -> c_int {
    // SAFETY: `spawn` passes its plan, and does not touch it until this process has executed or exited.
    let plan = unsafe { &mut *plan.cast::<Plan>() };
    let Err(failure) = become_program(plan);
    plan.failure = Some(failure);
    NOT_EXECUTED
}

fn become_program(plan: &mut Plan) -> Result<Infallible, SpawnError> {
    let fork_failed = failed(SpawnError::Fork);
    let pid = nix::unistd::setsid().map_err(&fork_failed)?;
    if let Some(pipe) = plan.spawn.pid_to {
        let mut line = io::Cursor::new([0_u8; 16]);
        let _ = writeln!(line, "{pid}");
        let length = usize::try_from(line.position()).unwrap_or_default();
        nix::unistd::write(pipe, &line.get_ref()[..length]).map_err(&fork_failed)?;
    }
    if let Some(procs) = plan.spawn.cgroup {
        nix::fcntl::open(procs, OFlag::O_WRONLY, Mode::empty())
            .and_then(|file| nix::unistd::write(file, b"0"))
            .map_err(failed(SpawnError::Cgroup))?;
    }
    if let Some(caller) = plan.spawn.caller {
        caller.adopt(&mut plan.groups).map_err(failed(SpawnError::Caller))?;
    }
    if let Some(cwd) = plan.spawn.cwd {
        nix::unistd::chdir(cwd).map_err(failed(SpawnError::Cwd))?;
    }
    if let Some(account) = plan.spawn.account {
        account.adopt().map_err(failed(SpawnError::Account))?;
    }

    let count = RawFd::try_from(plan.fds.len()).unwrap_or(RawFd::MAX);
    let open_file = match plan.spawn.file {
        Executable::Keeper(file) => lift(file.as_raw_fd(), count).map_err(&fork_failed)?,
        Executable::Path(_) => -1,
    };
    place_descriptors(&mut plan.fds, count).map_err(&fork_failed)?;
    if plan.spawn.has_terminal {
        // SAFETY: takes no address.
        Errno::result(unsafe { libc::ioctl(libc::STDOUT_FILENO, libc::TIOCSCTTY, 0) }).map_err(&fork_failed)?;
    }

    // An exec keeps ignored signals ignored, and Node ignores SIGPIPE and SIGXFSZ. The keeper sees to that itself.
    if let Executable::Path(_) = plan.spawn.file {
        for signal in 1..=libc::SIGRTMAX() {
            // SAFETY: installs no handler, and this process has its own table of dispositions.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        SigSet::empty().thread_set_mask().map_err(&fork_failed)?;
    }

    let (argv, envp) = (plan.argv.as_ptr(), plan.envp.as_ptr());
    match plan.spawn.file {
        // SAFETY: reads a terminated string and two terminated lists of them.
        Executable::Path(path) => unsafe { libc::execve(path.as_ptr(), argv, envp) },
        // SAFETY: reads two terminated lists of terminated strings.
        Executable::Keeper(_) => unsafe { libc::fexecve(open_file, argv, envp) },
    };
    if open_file >= 0 && Errno::last() == Errno::ENOENT {
        // Under an emulator (binfmt_misc), `fexecve` refuses a descriptor that closes on exec. Its path is accepted.
        let mut path = [0_u8; 32];
        let _ = write!(&mut path[..], "/proc/self/fd/{open_file}");
        // SAFETY: as for any path; the text is shorter than its buffer of zeros.
        unsafe { libc::execve(path.as_ptr().cast(), argv, envp) };
    }
    Err(SpawnError::Exec(io::Error::last_os_error()))
}

/// Makes `fds` the descriptors from 0 on, and has the exec close all others.
fn place_descriptors(fds: &mut [RawFd], count: RawFd) -> nix::Result<()> {
    for fd in fds.iter_mut() {
        *fd = lift(*fd, count)?;
    }
    for (target, source) in (0..).zip(fds) {
        // SAFETY: takes no address, and this process has its own table of descriptors.
        Errno::result(unsafe { libc::dup2(*source, target) })?;
    }
    // SAFETY: as above.
    if unsafe { libc::syscall(libc::SYS_close_range, count, c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC) } != 0 {
        for fd in count..MAX_STRAY_FD {
            // SAFETY: as above.
            unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

/// Moves a descriptor out of the range that is about to be overwritten.
fn lift(fd: RawFd, lowest: RawFd) -> nix::Result<RawFd> {
    if fd >= lowest {
        return Ok(fd);
    }
    // SAFETY: takes no address.
    Errno::result(unsafe { libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, lowest) })
}

/// A descriptor that becomes readable when an unreaped child ends. `None` before Linux 5.3, or at the limit.
pub fn watch_exit(pid: i32) -> Option<AsyncFd<OwnedFd>> {
    // SAFETY: takes no address.
    let pidfd = Errno::result(unsafe { libc::syscall(libc::SYS_pidfd_open, pid, 0) }).ok()?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    let pidfd = unsafe { OwnedFd::from_raw_fd(pidfd.try_into().ok()?) };
    watch_readable(pidfd).ok()
}

pub fn watch_readable(fd: OwnedFd) -> io::Result<AsyncFd<OwnedFd>> {
    // SAFETY: an `OwnedFd` stays open, and the same, for as long as it is registered.
    Ok(unsafe { AsyncFd::register_with_interest(fd, Interest::READABLE) }?)
}

/// Refused once the user's pipes have reached their quota, which costs only speed.
pub fn grow_pipe(pipe: BorrowedFd, bytes: usize) {
    let _ = fcntl(pipe, FcntlArg::F_SETPIPE_SZ(bytes.try_into().unwrap_or(c_int::MAX)));
}

pub fn list_pids() -> Vec<i32> {
    numbered_entries("/proc").collect()
}

/// Every pid, where the kernel does not list children. The caller checks each one's parent.
pub fn possible_children(parent: i32) -> Vec<i32> {
    let lists = numbered_entries(&format!("/proc/{parent}/task"))
        .filter_map(|thread| std::fs::read_to_string(format!("/proc/{parent}/task/{thread}/children")).ok());
    let children: Vec<_> =
        lists.flat_map(|list| list.split(' ').filter_map(|pid| pid.parse().ok()).collect::<Vec<_>>()).collect();
    if children.is_empty() && !lists_children() { list_pids() } else { children }
}

/// Not every kernel does. And the /proc of another pid namespace would name other processes.
pub fn lists_children() -> bool {
    let pid = std::process::id().to_string();
    std::fs::read_link("/proc/self").is_ok_and(|own| own.as_os_str() == pid.as_str())
        && std::fs::exists(format!("/proc/{pid}/task/{pid}/children")).unwrap_or(false)
}

fn numbered_entries(folder: &str) -> impl Iterator<Item = i32> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

pub fn describe_process(pid: i32) -> Option<Listed> {
    let Stat { state, ppid, session, num_threads, starttime, .. } =
        Stat::from_file(format!("/proc/{pid}/stat")).ok()?;
    // A thread has a folder in /proc too, and gVisor lists threads among a process's children.
    if num_threads > 1 && signal_first_thread(pid, 0) == Err(Errno::ESRCH) {
        return None;
    }
    // A process whose first thread has exited shows as a zombie while its other threads run.
    let living = !matches!(state, 'Z' | 'X') || num_threads > 1;
    Some(Listed { pid, parent: ppid, session, started: starttime, living, stopped: matches!(state, 'T' | 't') })
}

/// Signals a process that may be stopped, as `kill` would if it ran. The caller must have pinned `pid`.
///
/// `kill` prefers the first thread, but of a stopped process any thread takes the signal. Python, for one, runs its
/// handlers on the first, which would sleep on.
pub fn signal_stopped(pid: i32, signal: Signal) {
    let wants_it = |stat: Stat| {
        stat.num_threads > 1 && stat.state != 'Z' && (stat.sigcatch & !stat.blocked) >> (signal.number() - 1) & 1 == 1
    };
    let is_other = pid > 1 && pid != super::own_pid();
    if !(is_other
        && Stat::from_file(format!("/proc/{pid}/stat")).is_ok_and(wants_it)
        && signal_first_thread(pid, signal.number()).is_ok())
    {
        super::signal_process(pid, signal);
    }
}

fn signal_first_thread(pid: i32, signal: c_int) -> nix::Result<()> {
    // SAFETY: takes no address.
    Errno::result(unsafe { libc::syscall(libc::SYS_tgkill, pid, pid, signal) }).map(drop)
}

/// SIGPIPE goes to the thread that wrote, and the addon's threads block it.
#[expect(clippy::unnecessary_wraps, reason = "it can fail on macOS")]
pub fn write_without_signal(_pipe: BorrowedFd) -> io::Result<()> {
    Ok(())
}

/// The folder of the host's own cgroup, if a v2 hierarchy is mounted.
pub fn own_cgroup() -> io::Result<Option<PathBuf>> {
    let read = |path| std::fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(locate_cgroup(&read("/proc/self/cgroup")?, &read("/proc/self/mountinfo")?))
}

/// A mount may show only a part of the hierarchy, as in a container.
fn locate_cgroup(memberships: &str, mounts: &str) -> Option<PathBuf> {
    let own = ProcessCGroups::from_read(memberships.as_bytes()).ok()?.into_iter().find(|group| group.hierarchy == 0)?;
    let unescaped = |path: &str| PathBuf::from(path.replace(r"\040", " "));
    let mounts = MountInfos::from_read(mounts.as_bytes()).ok()?;
    mounts.iter().filter(|mount| mount.fs_type == "cgroup2").find_map(|mount| {
        let within = Path::new(&own.pathname).strip_prefix(unescaped(&mount.root)).ok()?;
        (!within.starts_with("..")).then(|| unescaped(&mount.mount_point.to_string_lossy()).join(within))
    })
}

/// The present, in the unit of `Listed::started`.
pub fn start_clock() -> u64 {
    let mut now = MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: writes one timespec.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, now.as_mut_ptr()) };
    // SAFETY: a timespec is plain numbers, and this one started as zeros.
    let now = unsafe { now.assume_init() };
    let ticks_per_second = nix::unistd::sysconf(SysconfVar::CLK_TCK).ok().flatten().unwrap_or(100);
    (now.tv_sec * ticks_per_second + now.tv_nsec * ticks_per_second / 1_000_000_000).unsigned_abs()
}

/// Takes one message that is waiting, for the descriptors that came with it. At the socket's end it is an error.
pub fn receive_descriptors(socket: &OwnedFd) -> io::Result<Vec<OwnedFd>> {
    use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};
    let (mut byte, mut control) = ([0], nix::cmsg_space!([i32; 8]));
    let (mut buffers, flags) = ([io::IoSliceMut::new(&mut byte)], MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_CMSG_CLOEXEC);
    let received = recvmsg::<()>(socket.as_raw_fd(), &mut buffers, Some(&mut control), flags)?;
    let mut descriptors = Vec::new();
    for message in received.cmsgs()? {
        if let ControlMessageOwned::ScmRights(numbers) = message {
            // SAFETY: the kernel has just made each of these for this process, and nothing else knows of them.
            descriptors.extend(numbers.into_iter().map(|number| unsafe { OwnedFd::from_raw_fd(number) }));
        }
    }
    if received.bytes == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(descriptors) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_is_no_process() {
        let thread = std::thread::spawn(|| describe_process(nix::unistd::gettid().as_raw()));
        assert!(thread.join().unwrap().is_none());
        assert!(describe_process(super::super::own_pid()).is_some());
    }

    #[test]
    fn finds_the_host_under_a_hybrid_or_partial_mount() {
        let mounts = "30 24 0:26 / /sys/fs/cgroup/pids rw shared:9 - cgroup cgroup rw,pids\n\
                       31 24 0:27 /other /mnt/other rw - cgroup2 cgroup2 rw\n\
                       32 24 0:27 /pod /mnt/my\\040groups rw shared:10 master:2 - cgroup2 cgroup2 rw\n";
        assert_eq!(locate_cgroup("3:pids:/x\n0::/pod/app\n", mounts), Some("/mnt/my groups/app".into()));
        assert_eq!(locate_cgroup("0::/elsewhere\n", mounts), None);
        assert_eq!(locate_cgroup("3:pids:/x\n", mounts), None);
    }
}
