//! Starting and listing processes on macOS.

use std::ffi::{c_char, c_int, c_short};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::event::{EvFlags, EventFilter, FilterFlag, KEvent, Kqueue};
use nix::sys::signal::SigSet;
use nix::unistd::AccessFlags;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{Caller, Executable, Listed, Spawn, SpawnError, terminated_list};
use crate::os::Signal;

const POSIX_SPAWN_SETSID: c_int = 0x400;

/// Above `kern.maxproc` on any Mac.
const MAX_PROCESSES: usize = 32_768;

unsafe extern "C" {
    fn posix_spawn_file_actions_addchdir_np(
        actions: *mut libc::posix_spawn_file_actions_t,
        path: *const c_char,
    ) -> c_int;
}

pub fn spawn(spawn: &Spawn) -> Result<i32, SpawnError> {
    if spawn.cgroup.is_some() {
        return Err(SpawnError::Cgroup(Errno::ENOTSUP.into()));
    }
    if spawn.caller.is_some_and(|caller| *caller != Caller::now()) {
        return Err(SpawnError::Caller(Errno::EPERM.into()));
    }
    if spawn.account.is_some_and(|account| !account.is_the_hosts()) {
        return Err(SpawnError::Account(Errno::ENOTSUP.into()));
    }
    // `posix_spawn` gives the same errors for the directory as for the program.
    if let Some(cwd) = spawn.cwd {
        let inside = [cwd.to_bytes(), b"/."].concat();
        nix::unistd::access(inside.as_slice(), AccessFlags::X_OK).map_err(|errno| SpawnError::Cwd(errno.into()))?;
    }
    if spawn.has_terminal {
        return spawn_in_terminal(spawn);
    }
    let fds = lift(spawn.fds).map_err(SpawnError::Fork)?;
    let actions = Actions::new(&fds, spawn).map_err(SpawnError::Fork)?;
    let attributes = Attributes::new().map_err(SpawnError::Fork)?;

    let Executable::Path(path) = spawn.file;
    let (argv, envp) = (terminated_list(spawn.argv.iter().copied()), terminated_list(spawn.env.entries()));
    let (argv, envp) = (argv.as_ptr().cast(), envp.as_ptr().cast());
    let mut pid = 0;
    // SAFETY: reads a terminated string, two initialized objects and two terminated lists, and writes one pid.
    checked(unsafe {
        libc::posix_spawn(&raw mut pid, path.as_ptr(), &raw const actions.0, &raw const attributes.0, argv, envp)
    })
    .map_err(SpawnError::Exec)?;
    if let Some(pipe) = spawn.pid_to {
        let _ = nix::unistd::write(pipe, format!("{pid}\n").as_bytes());
    }
    Ok(pid)
}

/// `posix_spawn` cannot give a controlling terminal. A shell that leads the session gets one by opening it.
fn spawn_in_terminal(command: &Spawn) -> Result<i32, SpawnError> {
    let Executable::Path(path) = command.file;
    let terminal = nix::unistd::ttyname(command.fds[1]).map_err(|errno| SpawnError::Fork(errno.into()))?;
    let terminal = super::c_string(terminal);
    let start = [c"sh", c"-c", cr#": <>"$0" && exec "$@""#, &terminal, path];
    let argv: Vec<_> = start.into_iter().chain(command.argv.iter().skip(1).copied()).collect();
    // The shell would report this only by an exit code.
    let folder = command.cwd.filter(|_| !path.to_bytes().starts_with(b"/"));
    let file = [folder.map(|cwd| [cwd.to_bytes(), b"/"].concat()).unwrap_or_default(), path.to_bytes().into()].concat();
    nix::unistd::access(file.as_slice(), AccessFlags::X_OK).map_err(|errno| SpawnError::Exec(errno.into()))?;
    spawn(&Spawn { file: Executable::Path(c"/bin/sh"), argv: &argv, has_terminal: false, ..*command })
}

fn checked(errno: c_int) -> io::Result<()> {
    if errno == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(errno)) }
}

/// Copies the descriptors out of the range that the child overwrites.
fn lift(fds: &[&OwnedFd]) -> io::Result<Vec<OwnedFd>> {
    let count = RawFd::try_from(fds.len()).unwrap_or(RawFd::MAX);
    let copies = fds.iter().map(|fd| fcntl(fd, FcntlArg::F_DUPFD_CLOEXEC(count)));
    // SAFETY: the descriptor is new, so nothing else owns it.
    copies.map(|copy| Ok(unsafe { OwnedFd::from_raw_fd(copy?) })).collect()
}

struct Actions(libc::posix_spawn_file_actions_t);

impl Actions {
    fn new(fds: &[OwnedFd], spawn: &Spawn) -> io::Result<Self> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: writes one handle.
        checked(unsafe { libc::posix_spawn_file_actions_init(&raw mut raw) })?;
        let mut actions = Self(raw);
        for (target, source) in (0..).zip(fds) {
            // SAFETY: the handle is initialized.
            checked(unsafe { libc::posix_spawn_file_actions_adddup2(&raw mut actions.0, source.as_raw_fd(), target) })?;
        }
        if let Some(cwd) = spawn.cwd {
            // SAFETY: the handle is initialized, and the string is terminated.
            checked(unsafe { posix_spawn_file_actions_addchdir_np(&raw mut actions.0, cwd.as_ptr()) })?;
        }
        Ok(actions)
    }
}

impl Drop for Actions {
    fn drop(&mut self) {
        // SAFETY: the handle is initialized, and is not used again.
        unsafe { libc::posix_spawn_file_actions_destroy(&raw mut self.0) };
    }
}

struct Attributes(libc::posix_spawnattr_t);

impl Attributes {
    fn new() -> io::Result<Self> {
        #[expect(clippy::cast_possible_truncation, reason = "the flags are declared as ints, and passed as a short")]
        const FLAGS: c_short = (libc::POSIX_SPAWN_CLOEXEC_DEFAULT
            | libc::POSIX_SPAWN_SETSIGDEF
            | libc::POSIX_SPAWN_SETSIGMASK
            | POSIX_SPAWN_SETSID) as c_short;
        let mut raw = std::ptr::null_mut();
        // SAFETY: writes one handle.
        checked(unsafe { libc::posix_spawnattr_init(&raw mut raw) })?;
        let mut attributes = Self(raw);
        // SAFETY: the handle is initialized.
        checked(unsafe { libc::posix_spawnattr_setflags(&raw mut attributes.0, FLAGS) })?;
        // SAFETY: the handle is initialized, and the set is copied.
        checked(unsafe { libc::posix_spawnattr_setsigdefault(&raw mut attributes.0, SigSet::all().as_ref()) })?;
        // SAFETY: as above.
        checked(unsafe { libc::posix_spawnattr_setsigmask(&raw mut attributes.0, SigSet::empty().as_ref()) })?;
        Ok(attributes)
    }
}

impl Drop for Attributes {
    fn drop(&mut self) {
        // SAFETY: the handle is initialized, and is not used again.
        unsafe { libc::posix_spawnattr_destroy(&raw mut self.0) };
    }
}

/// A descriptor that becomes readable when an unreaped child ends. `None` if it is ending already, or at the limit.
pub fn watch_exit(pid: i32) -> Option<AsyncFd<OwnedFd>> {
    let queue = Kqueue::new().ok()?;
    let exit =
        KEvent::new(pid.try_into().ok()?, EventFilter::EVFILT_PROC, EvFlags::EV_ADD, FilterFlag::NOTE_EXIT, 0, 0);
    queue.kevent(&[exit], &mut [], None).ok()?;
    // SAFETY: an `OwnedFd` stays open, and the same, for as long as it is registered.
    unsafe { AsyncFd::register_with_interest(OwnedFd::from(queue), Interest::READABLE) }.ok()
}

/// A pipe's size is fixed here.
pub fn grow_pipe(_pipe: BorrowedFd, _bytes: usize) {}

pub fn list_pids() -> Vec<i32> {
    const PROC_ALL_PIDS: u32 = 1;
    list(PROC_ALL_PIDS, 0)
}

/// The caller checks each one's parent.
pub fn possible_children(parent: i32) -> Vec<i32> {
    const PROC_PPID_ONLY: u32 = 6;
    list(PROC_PPID_ONLY, parent.cast_unsigned())
}

fn list(selection: u32, parameter: u32) -> Vec<i32> {
    let mut pids = vec![0_i32; MAX_PROCESSES];
    let capacity = c_int::try_from(size_of_val(pids.as_slice())).unwrap_or(0);
    // SAFETY: writes within the buffer.
    let filled_bytes = unsafe { libc::proc_listpids(selection, parameter, pids.as_mut_ptr().cast(), capacity) };
    pids.truncate(usize::try_from(filled_bytes).unwrap_or(0) / size_of::<i32>());
    pids
}

/// The long form of this information is refused for another user's process, such as a setuid one within a tree.
pub fn describe_process(pid: i32) -> Option<Listed> {
    let mut information = MaybeUninit::<libc::proc_bsdshortinfo>::zeroed();
    let size = c_int::try_from(size_of::<libc::proc_bsdshortinfo>()).ok()?;
    let flavor = libc::PROC_PIDT_SHORTBSDINFO;
    // SAFETY: writes at most one structure.
    if unsafe { libc::proc_pidinfo(pid, flavor, 0, information.as_mut_ptr().cast(), size) } != size {
        return None;
    }
    // SAFETY: the structure is plain numbers, and it started as zeros.
    let information = unsafe { information.assume_init() };
    Some(Listed {
        pid,
        parent: information.pbsi_ppid.try_into().ok()?,
        session: super::session_of(pid)?,
        started: start_micros(pid)?,
        living: information.pbsi_status != libc::SZOMB,
        stopped: information.pbsi_status == libc::SSTOP,
    })
}

fn start_micros(pid: i32) -> Option<u64> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROC, libc::KERN_PROC_PID, pid];
    // Room for a `kinfo_proc`, which libc does not declare. It has 648 bytes, and begins with the start as a `timeval`.
    let mut words = [0_u64; 128];
    let mut filled_bytes = size_of_val(&words);
    // SAFETY: reads four numbers, and writes within the buffer.
    let result = unsafe {
        libc::sysctl(name.as_mut_ptr(), 4, words.as_mut_ptr().cast(), &raw mut filled_bytes, std::ptr::null_mut(), 0)
    };
    (result == 0 && filled_bytes > 0).then(|| words[0] * 1_000_000 + (words[1] & 0xffff_ffff))
}

/// Here the thread that takes a signal is chosen when it is sent, whether or not the process is stopped.
pub fn signal_stopped(pid: i32, signal: Signal) {
    super::signal_process(pid, signal);
}

/// SIGPIPE goes to the whole process here, so blocking it on the thread that writes is not enough.
pub fn write_without_signal(pipe: BorrowedFd) -> io::Result<()> {
    // SAFETY: takes no address.
    Errno::result(unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETNOSIGPIPE, 1) })?;
    Ok(())
}

pub fn own_cgroup() -> io::Result<Option<std::path::PathBuf>> {
    Ok(None)
}
