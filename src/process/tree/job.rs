//! Gives a keeper its command, and learns whether that started.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;
use tokio::time::Instant;

use super::keeper::Keeper;
use super::{Launch, LaunchError};
use crate::process::cgroup::Leaf;
use crate::process::error::{describe, is_shortage};
use crate::process::plumbing::Plumbing;
use crate::process::protocol::{Job, MAX_FDS, Report, Step};
use crate::process::sys::SpawnError;

/// An exec can hang on a network file system.
const START_LIMIT: Duration = Duration::from_secs(60);

/// Linux executes nothing with more than 6 MiB of arguments and variables.
const MAX_TEXT_BYTES: usize = 8 * 1024 * 1024;

/// A message must fit in a socket's buffer.
const PIECE_BYTES: usize = 32 * 1024;

/// Returns the command's pid, or `None` if the keeper died before the command could begin. After any answer but a pid,
/// the keeper is of no further use.
pub(super) async fn give(
    keeper: &Keeper,
    launch: &Launch<'_>,
    plumbing: &mut Plumbing,
) -> Result<Option<i32>, LaunchError> {
    let fds = plumbing.commands_ends().map_err(LaunchError::Pipes)?;
    let cwd = launch.cwd.map(open_directory).transpose()?;
    let deadline = Instant::now() + START_LIMIT;
    match send(keeper, launch, &fds, cwd.as_ref().map(AsFd::as_fd), deadline).await {
        // A keeper that has gone may have said why.
        Ok(()) | Err(Errno::EPIPE | Errno::ECONNRESET) => {}
        Err(errno @ (Errno::E2BIG | Errno::ETIMEDOUT)) => return Err(SpawnError::Exec(errno.into()).into()),
        Err(errno) => return Err(failure_at(Step::Keeper, errno.into())),
    }
    let mut forked = None;
    loop {
        match keeper.receive(Some(deadline)).await {
            Ok(Report::Forked { pid }) => forked = Some(pid),
            Ok(Report::Started { pid }) => return Ok(Some(pid)),
            Ok(Report::NotStarted { step, errno }) => {
                return Err(failure_at(step, io::Error::from_raw_os_error(errno)));
            }
            // With a pid, the command runs without its keeper. Whoever listens next meets the closed lifeline, and ends it.
            Err(Errno::EPIPE) => return Ok(forked),
            Ok(_) => return Err(SpawnError::Fork(Errno::EPROTO.into()).into()),
            Err(errno) => return Err(SpawnError::Exec(errno.into()).into()),
        }
    }
}

async fn send(
    keeper: &Keeper,
    launch: &Launch<'_>,
    command_fds: &[BorrowedFd<'_>],
    cwd: Option<BorrowedFd<'_>>,
    deadline: Instant,
) -> Result<(), Errno> {
    let Launch { program, settings, .. } = launch;
    let places = [launch.leaf.map(Leaf::path).unwrap_or_default(), &program.path];
    let strings = places.into_iter().chain(program.argv.iter().map(CString::as_c_str));
    let strings: Vec<_> = strings.map(CStr::to_bytes_with_nul).chain(settings.env.terminated_entries()).collect();
    if strings.iter().map(|string| string.len()).sum::<usize>() > MAX_TEXT_BYTES {
        return Err(Errno::E2BIG);
    }
    let (text, fds) = (strings.concat(), [command_fds, cwd.as_slice(), launch.held].concat());
    if fds.len() > MAX_FDS {
        return Err(Errno::EMFILE);
    }
    #[expect(clippy::cast_possible_truncation, reason = "the limits above keep these small")]
    let job = Job {
        grace_ms: settings.kill_grace.as_millis().try_into().unwrap_or(i64::MAX),
        command_fds: command_fds.len() as u8,
        has_cwd: cwd.is_some(),
        all_fds: fds.len() as u8,
        arguments: program.argv.len() as u32,
        variables: (strings.len() - places.len() - program.argv.len()) as u32,
        text_bytes: text.len() as u32,
    };
    keeper.send(&job.encode(), &fds, deadline).await?;
    for piece in text.chunks(PIECE_BYTES) {
        keeper.send(piece, &[], deadline).await?;
    }
    Ok(())
}

/// Opened here, since a path through /proc/self or /dev/fd would mean another folder in the keeper.
fn open_directory(path: &CStr) -> Result<OwnedFd, SpawnError> {
    open(path, OFlag::O_PATH | OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty()).map_err(|errno| {
        let error = io::Error::from(errno);
        if is_shortage(&error) { SpawnError::Fork(error) } else { SpawnError::Cwd(error) }
    })
}

fn failure_at(step: Step, error: io::Error) -> LaunchError {
    match step {
        Step::Keeper if !is_shortage(&error) => {
            LaunchError::NoKeeper(format!("its keeper was refused a system call: {}", describe(&error)))
        }
        Step::Keeper | Step::Fork => SpawnError::Fork(error).into(),
        Step::Cgroup => SpawnError::Cgroup(error).into(),
        Step::Cwd => SpawnError::Cwd(error).into(),
        Step::Exec => SpawnError::Exec(error).into(),
    }
}
