//! Gives a keeper its command, and learns whether that started.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;
use tokio::time::Instant;

use super::lifeline::Keeper;
use super::protocol::{MAX_FDS, Report, StartRequest, Step};
use super::{Launch, LaunchError, Leaf};
use crate::os::unix::sys::{SpawnError, c_string};
use crate::os::{describe, is_shortage};

/// An exec can hang on a network file system.
const START_LIMIT: Duration = Duration::from_secs(60);

/// Linux executes nothing with more than 6 MiB of arguments and variables.
const MAX_TEXT_BYTES: usize = 8 * 1024 * 1024;

/// A message must fit in a socket's buffer.
const PIECE_BYTES: usize = 32 * 1024;

/// Returns the command's pid, or `None` if the keeper died before the command could begin. After any answer but a pid,
/// the keeper is of no further use.
pub(super) async fn command(
    keeper: &Keeper,
    launch: &Launch<'_>,
    leaf: Option<&Leaf>,
) -> Result<Option<i32>, LaunchError> {
    // A sandbox enters its directory by path, since a folder's descriptor from outside is a way out.
    let cwd = launch.settings.cwd.as_deref().filter(|_| launch.sandbox.is_none()).map(open_directory).transpose()?;
    let in_namespaces = launch.sandbox.is_some_and(|entry| entry.plan.has_namespaces());
    if in_namespaces {
        keeper.learn_senders().map_err(|errno| SpawnError::Fork(errno.into()))?;
    }
    let deadline = Instant::now() + START_LIMIT;
    match send(keeper, launch, leaf, cwd.as_ref(), deadline).await {
        // A keeper that has gone may have said why.
        Ok(()) | Err(Errno::EPIPE | Errno::ECONNRESET) => {}
        Err(errno @ (Errno::E2BIG | Errno::ETIMEDOUT)) => return Err(SpawnError::Exec(errno.into()).into()),
        Err(errno) => return Err(failure_at(Step::Keeper, errno.into(), launch)),
    }
    let mut forked = None;
    loop {
        match keeper.receive(Some(deadline)).await {
            Ok(Report::Forked { pid }) => forked = Some(pid),
            // Its own pid for the command is that of the namespace.
            Ok(Report::Started { .. }) if in_namespaces => return Ok(forked),
            Ok(Report::Started { pid }) => return Ok(Some(pid)),
            Ok(Report::NotStarted { step, errno }) => {
                return Err(failure_at(step, io::Error::from_raw_os_error(errno), launch));
            }
            // With a pid, the command runs without its keeper. Whoever listens next meets the closed lifeline, and ends it.
            Err(Errno::EPIPE) => return Ok(forked),
            // Only a command that runs can keep its keeper from saying so.
            Err(Errno::EBUSY) if forked.is_some() => return Ok(forked),
            Err(Errno::EBUSY) => {}
            Ok(_) => return Err(SpawnError::Fork(Errno::EPROTO.into()).into()),
            Err(errno) => return Err(SpawnError::Exec(errno.into()).into()),
        }
    }
}

async fn send(
    keeper: &Keeper,
    launch: &Launch<'_>,
    leaf: Option<&Leaf>,
    cwd: Option<&OwnedFd>,
    deadline: Instant,
) -> Result<(), Errno> {
    let Launch { program, settings, stdio: command_fds, .. } = *launch;
    let places = [leaf.map(Leaf::path).map(c_string).unwrap_or_default(), c_string(&program.path)];
    let argv: Vec<_> = program.argv.iter().map(c_string).collect();
    let strings = places.iter().chain(&argv).map(|string| string.to_bytes_with_nul());
    let strings: Vec<_> = strings.chain(settings.env.terminated_entries()).collect();
    if strings.iter().map(|string| string.len()).sum::<usize>() > MAX_TEXT_BYTES {
        return Err(Errno::E2BIG);
    }
    let plan = launch.sandbox.map(|entry| &entry.plan);
    let (plan_bytes, plan_fds) =
        (plan.map_or(&[][..], |plan| &plan.bytes), plan.iter().flat_map(|plan| &plan.descriptors).collect::<Vec<_>>());
    let (text, fds) = (strings.concat(), [command_fds, cwd.as_slice(), &plan_fds, launch.held].concat());
    if fds.len() > MAX_FDS {
        return Err(Errno::EMFILE);
    }
    #[expect(clippy::cast_possible_truncation, reason = "the limits above keep these small")]
    let request = StartRequest {
        grace_ms: settings.kill_grace.as_millis().try_into().unwrap_or(i64::MAX),
        command_fds: command_fds.len() as u8,
        has_cwd: cwd.is_some(),
        has_terminal: settings.terminal.is_some(),
        all_fds: fds.len() as u8,
        arguments: program.argv.len() as u32,
        variables: (strings.len() - places.len() - program.argv.len()) as u32,
        text_bytes: text.len() as u32,
        plan_bytes: plan_bytes.len() as u32,
        ids: settings.account.unwrap_or_default().ids(),
    };
    keeper.send(&request.encode(), &fds, deadline).await?;
    for piece in plan_bytes.chunks(PIECE_BYTES).chain(text.chunks(PIECE_BYTES)) {
        keeper.send(piece, &[], deadline).await?;
    }
    Ok(())
}

/// Opened here, since a path through /proc/self or /dev/fd would mean another folder in the keeper.
fn open_directory(path: &Path) -> Result<OwnedFd, SpawnError> {
    open(path, OFlag::O_PATH | OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty()).map_err(|errno| {
        let error = io::Error::from(errno);
        if is_shortage(&error) { SpawnError::Fork(error) } else { SpawnError::Cwd(error) }
    })
}

fn failure_at(step: Step, error: io::Error, launch: &Launch) -> LaunchError {
    match step {
        Step::Sandbox(action) => match launch.sandbox {
            Some(entry) => LaunchError::Sandbox(entry.plan.explain(action, error)),
            None => SpawnError::Fork(error).into(),
        },
        Step::Keeper if !is_shortage(&error) => {
            LaunchError::NoKeeper(format!("its keeper was refused a system call: {}", describe(&error)))
        }
        Step::Keeper | Step::Fork => SpawnError::Fork(error).into(),
        Step::Cgroup => SpawnError::Cgroup(error).into(),
        Step::Cwd => SpawnError::Cwd(error).into(),
        Step::Account => SpawnError::Account(error).into(),
        Step::Exec => SpawnError::Exec(error).into(),
    }
}
