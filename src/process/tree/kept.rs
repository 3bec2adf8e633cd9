//! The host's side of a tree that a keeper owns.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socketpair};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::time::{Instant, sleep, timeout};

use super::members::{FIRST_POLL, LAST_POLL, Members};
use super::{Ended, Launch, LaunchError, News, image};
use crate::process::cgroup::Leaf;
use crate::process::child::OwnChild;
use crate::process::error::{describe, is_shortage};
use crate::process::protocol::{MESSAGE_BYTES, Order, Report, Step};
use crate::process::sys::{self, Executable, Spawn, SpawnError};
use crate::process::{Signal, Status};

/// A command can stop its parent, and nothing tells the host. A silent keeper is sent SIGCONT this often.
const NUDGE_INTERVAL: Duration = Duration::from_secs(2);

/// An exec can hang on a network file system.
const START_LIMIT: Duration = Duration::from_secs(60);

/// The keeper reads orders as they come, so a full lifeline means that it is stuck.
const ORDER_LIMIT: Duration = Duration::from_secs(1);

pub(in crate::process) struct Kept {
    keeper: OwnChild,
    lifeline: UnixStream,
    pid: i32,
    /// When the keeper reaped the command, on the clock of start times.
    exited_at: Option<u64>,
    phase: Phase,
}

enum Phase {
    Serving,
    /// The last report has come, and the keeper is exiting.
    Leaving(Ended),
    /// The keeper has died, and the host kills what it can find.
    Lost(Members),
}

impl Kept {
    pub async fn launch(launch: &Launch<'_>) -> Result<Self, LaunchError> {
        let (lifeline, keepers_end) = lifeline().map_err(SpawnError::Fork)?;
        let keeper = spawn_keeper(launch, keepers_end)?;
        let mut kept = Self { keeper, lifeline, pid: 0, exited_at: None, phase: Phase::Serving };
        let mut forked = None;
        let deadline = Some(Instant::now() + START_LIMIT);
        let failure = loop {
            match (kept.receive(deadline).await, forked) {
                (Ok(Report::Forked { pid }), _) => forked = Some(pid),
                // In the second case the command runs without its keeper. `news` meets the closed lifeline, and ends it.
                (Ok(Report::Started { pid }), _) | (Err(Errno::EPIPE), Some(pid)) => return Ok(Self { pid, ..kept }),
                (Ok(Report::NotStarted { step, errno }), _) => {
                    break failure_at(step, io::Error::from_raw_os_error(errno));
                }
                (Err(Errno::ETIMEDOUT), _) => return Err(SpawnError::Exec(Errno::ETIMEDOUT.into()).into()),
                _ => {
                    break SpawnError::Fork(io::Error::other("its keeper was killed during the start")).into();
                }
            }
        };
        kept.keeper.reap().await;
        Err(failure)
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    pub async fn order(&mut self, order: Order) {
        self.keeper.signal(Signal::CONTINUE);
        let _ = timeout(ORDER_LIMIT, self.lifeline.write(&order.encode())).await;
    }

    pub fn so_far(&self) -> Ended {
        match &self.phase {
            Phase::Serving => Ended::default(),
            Phase::Leaving(ended) => *ended,
            Phase::Lost(members) => Ended { killed: members.killed(), ..Ended::default() },
        }
    }

    pub async fn news(&mut self, leaf: Option<&Leaf>) -> News {
        loop {
            match &mut self.phase {
                Phase::Serving => {}
                Phase::Leaving(ended) => {
                    while timeout(NUDGE_INTERVAL, self.keeper.reap()).await.is_err() {
                        self.keeper.signal(Signal::CONTINUE);
                    }
                    return News::Ended(*ended);
                }
                Phase::Lost(members) => {
                    let mut interval = FIRST_POLL;
                    while members.end(&[Signal::KILL], leaf) || leaf.is_some_and(|leaf| !leaf.is_empty()) {
                        sleep(interval).await;
                        interval = LAST_POLL.min(interval * 2);
                    }
                    self.phase = Phase::Leaving(Ended { emptied: true, confirmed: leaf.is_some(), ..self.so_far() });
                    continue;
                }
            }
            match self.receive(None).await {
                Ok(Report::Exited { wait_status }) => {
                    self.exited_at = Some(sys::start_clock());
                    return News::Exited(Status::from_wait(wait_status));
                }
                Ok(Report::Obeyed) => return News::Obeyed,
                Ok(Report::Ended { wait_status, killed, usage }) => {
                    let (status, killed) = (Some(Status::from_wait(wait_status)), killed.unsigned_abs());
                    self.phase = Phase::Leaving(Ended {
                        status,
                        resources: usage.into(),
                        killed,
                        emptied: true,
                        confirmed: true,
                    });
                }
                Ok(Report::Forked { .. } | Report::Started { .. } | Report::NotStarted { .. }) => {}
                Err(_) => {
                    self.phase = Phase::Lost(Members::new(self.pid, self.exited_at.unwrap_or_else(sys::start_clock)));
                    return News::KeeperLost;
                }
            }
        }
    }

    async fn receive(&mut self, deadline: Option<Instant>) -> Result<Report, Errno> {
        let mut message = [0; MESSAGE_BYTES];
        loop {
            match timeout(NUDGE_INTERVAL, read_message(&self.lifeline, &mut message)).await {
                Ok(Ok(MESSAGE_BYTES)) => return Report::decode(&message).ok_or(Errno::EPROTO),
                // The keeper exited with an order unread. Its last reports are still there.
                Ok(Err(error)) if error.kind() == io::ErrorKind::ConnectionReset => {}
                Ok(_) => return Err(Errno::EPIPE),
                Err(_) if deadline.is_some_and(|deadline| deadline <= Instant::now()) => return Err(Errno::ETIMEDOUT),
                Err(_) => self.keeper.signal(Signal::CONTINUE),
            }
        }
    }
}

/// `AsyncRead` takes a short read for an empty socket, which is wrong for one that delivers a message at a time.
async fn read_message(lifeline: &UnixStream, message: &mut [u8]) -> io::Result<usize> {
    loop {
        lifeline.readable().await?;
        match lifeline.try_read(message) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            result => return result,
        }
    }
}

fn lifeline() -> io::Result<(UnixStream, OwnedFd)> {
    let flags = SockFlag::SOCK_CLOEXEC;
    let (ours, theirs) = socketpair(AddressFamily::Unix, SockType::SeqPacket, None, flags)?;
    let ours = std::os::unix::net::UnixStream::from(ours);
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs))
}

fn spawn_keeper(launch: &Launch, lifeline: OwnedFd) -> Result<OwnChild, LaunchError> {
    let fds = [launch.fds, &[lifeline.as_fd()], launch.held].concat();
    let numbers = [launch.settings.kill_grace.as_millis(), launch.fds.len() as u128, fds.len() as u128];
    let [grace_ms, command_fds, all_fds] = numbers.map(|number| CString::new(number.to_string()).unwrap_or_default());
    let cgroup = launch.leaf.map(Leaf::path).unwrap_or_default();
    let mut argv = vec![c"hostrun-keeper", &grace_ms, &command_fds, &all_fds, cgroup, &launch.program.path];
    argv.extend(launch.program.argv.iter().map(CString::as_c_str));
    loop {
        let image = image::get()?;
        let file = Executable::Open(image.as_fd());
        let spawn = Spawn { file, argv: &argv, env: &launch.settings.env, cwd: launch.cwd, fds: &fds, cgroup: None };
        match OwnChild::spawn(&spawn) {
            Err(SpawnError::Exec(error)) if is_refusal(&error) => image::reject(&image, &error),
            spawned => return Ok(spawned?),
        }
    }
}

/// Whether the system will never execute this image, as opposed to not now or not with these arguments.
fn is_refusal(error: &io::Error) -> bool {
    !is_shortage(error) && !matches!(error.raw_os_error(), Some(libc::E2BIG | libc::ETXTBSY))
}

fn failure_at(step: Step, error: io::Error) -> LaunchError {
    match step {
        Step::Keeper if !is_shortage(&error) => {
            LaunchError::NoKeeper(format!("its keeper was refused a system call: {}", describe(&error)))
        }
        Step::Keeper | Step::Fork => SpawnError::Fork(error).into(),
        Step::Cgroup => SpawnError::Cgroup(error).into(),
        Step::Exec => SpawnError::Exec(error).into(),
    }
}
