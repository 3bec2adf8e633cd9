//! A keeper process, and the host's end of its lifeline.

use std::io::{IoSlice, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::socket::{
    AddressFamily, ControlMessage, ControlMessageOwned, MsgFlags, Shutdown, SockFlag, SockType, UnixCredentials, recv,
    recvmsg, sendmsg, setsockopt, shutdown, socketpair, sockopt,
};
use tokio::io::unix::AsyncFd;
use tokio::time::{Instant, sleep, timeout};

use super::protocol::{MESSAGE_BYTES, Report};
use super::{LaunchError, Members, image};
use crate::os::is_shortage;
use crate::os::unix::child::OwnChild;
use crate::os::unix::sys::{self, Executable, Spawn, SpawnError};
use crate::process::{Caller, Environment, Signal};

/// A command can stop its parent, and nothing tells the host. A silent keeper is sent SIGCONT this often.
const NUDGE_INTERVAL: Duration = Duration::from_secs(2);

/// And this often while somebody waits for it to start or end its tree.
const URGENT_NUDGE_INTERVAL: Duration = Duration::from_millis(20);

/// A lifeline is seldom full. Watching it for room would wake the host for every message that the keeper reads.
const FULL_POLL: Duration = Duration::from_millis(1);

#[derive(Debug)]
pub(super) struct Keeper {
    process: OwnChild,
    lifeline: AsyncFd<OwnedFd>,
    urgent: bool,
}

impl Keeper {
    pub fn pid(&self) -> i32 {
        self.process.pid()
    }

    pub fn spawn(caller: Option<&Caller>) -> Result<Self, LaunchError> {
        let (ours, theirs) = socketpair(AddressFamily::Unix, SockType::SeqPacket, None, SockFlag::SOCK_CLOEXEC)
            .map_err(|errno| SpawnError::Fork(errno.into()))?;
        let lifeline = sys::watch_readable(ours).map_err(SpawnError::Fork)?;
        let (argv, env, fds) = (&[c"hostrun-keeper"], &Environment::default(), &[&theirs]);
        loop {
            let image = image::get()?;
            let file = Executable::Keeper(image.as_fd());
            match OwnChild::spawn(&Spawn {
                file,
                argv,
                env,
                cwd: None,
                fds,
                has_terminal: false,
                cgroup: None,
                caller,
                account: None,
                pid_to: None,
            }) {
                Err(SpawnError::Exec(error)) if !is_shortage(&error) && error.raw_os_error() != Some(libc::ETXTBSY) => {
                    image::reject(&image, &error);
                }
                spawned => return Ok(Self { process: spawned?, lifeline, urgent: true }),
            }
        }
    }

    pub fn nudge(&self) {
        self.process.signal(Signal::CONTINUE);
    }

    /// It is urgent at first.
    pub fn set_urgent(&mut self, urgent: bool) {
        self.urgent = urgent;
    }

    /// Suspends a tree that stops its keeper again as soon as that is woken, so that the keeper gets to run.
    pub fn free_from_tree(&self) {
        // The keeper leads a session, and every member descends from it.
        Members::new(self.process.pid(), u64::MAX).freeze(None);
        self.nudge();
    }

    fn is_stopped(&self) -> bool {
        sys::describe_process(self.process.pid()).is_some_and(|keeper| keeper.stopped)
    }

    /// Whether a report, or the lifeline's end, is waiting to be received.
    pub fn has_news(&self) -> bool {
        recv(self.lifeline.as_raw_fd(), &mut [0], MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_PEEK) != Err(Errno::EAGAIN)
    }

    pub async fn send(&self, message: &[u8], fds: &[&OwnedFd], deadline: Instant) -> Result<(), Errno> {
        let fds: Vec<_> = fds.iter().map(|fd| fd.as_raw_fd()).collect();
        let rights = [ControlMessage::ScmRights(&fds)];
        let rights = if fds.is_empty() { &[][..] } else { &rights };
        let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL;
        loop {
            match sendmsg::<()>(self.lifeline.as_raw_fd(), &[IoSlice::new(message)], rights, flags, None) {
                Err(Errno::EAGAIN) if deadline <= Instant::now() => return Err(Errno::ETIMEDOUT),
                Err(Errno::EAGAIN) => self.nudge(),
                // Descriptors on their way count against the same limit as open ones.
                Err(Errno::ETOOMANYREFS) => return Err(Errno::EMFILE),
                sent => return sent.map(drop),
            }
            sleep(FULL_POLL).await;
        }
    }

    /// `EPIPE` if the keeper has gone. While it is urgent, `EBUSY` if waking it does not last. Cancel-safe.
    pub async fn receive(&self, deadline: Option<Instant>) -> Result<Report, Errno> {
        let (mut message, mut woken) = ([0; MESSAGE_BYTES], false);
        let interval = if self.urgent { URGENT_NUDGE_INTERVAL } else { NUDGE_INTERVAL };
        loop {
            let ready = timeout(interval, self.lifeline.readable()).await.ok();
            let ready = ready.transpose().map_err(|_| Errno::EPIPE)?;
            // Also when the time is up: after the host was stopped, timers fire before descriptors are looked at.
            match self.take_message(&mut message) {
                Ok((MESSAGE_BYTES, sender)) => {
                    return match (Report::decode(&message).ok_or(Errno::EPROTO)?, sender) {
                        (Report::Forked { .. }, Some(pid)) => Ok(Report::Forked { pid }),
                        (report, _) => Ok(report),
                    };
                }
                Err(Errno::EAGAIN) => match ready {
                    Some(mut ready) => ready.clear_ready(),
                    None if deadline.is_some_and(|deadline| deadline <= Instant::now()) => {
                        return Err(Errno::ETIMEDOUT);
                    }
                    None => {
                        let stopped = self.urgent && self.is_stopped();
                        if std::mem::replace(&mut woken, stopped) && stopped {
                            return Err(Errno::EBUSY);
                        }
                        self.nudge();
                    }
                },
                // The keeper exited with a message unread. Its last reports are still there.
                Err(Errno::ECONNRESET) => {}
                _ => return Err(Errno::EPIPE),
            }
        }
    }

    /// From now on the kernel tells who sent each report, by the pid that it has outside its namespace.
    pub fn learn_senders(&self) -> Result<(), Errno> {
        setsockopt(&self.lifeline, sockopt::PassCred, &true)
    }

    fn take_message(&self, message: &mut [u8]) -> Result<(usize, Option<i32>), Errno> {
        let (mut buffers, mut control) = ([IoSliceMut::new(message)], nix::cmsg_space!(UnixCredentials));
        let received =
            recvmsg::<()>(self.lifeline.as_raw_fd(), &mut buffers, Some(&mut control), MsgFlags::MSG_DONTWAIT)?;
        let sender = received.cmsgs()?.find_map(|message| match message {
            ControlMessageOwned::ScmCredentials(sender) => Some(sender.pid()),
            _ => None,
        });
        Ok((received.bytes, sender))
    }

    /// The keeper within a sandbox dies with it, and all of the sandbox with that one.
    pub fn kill(&self) {
        self.process.signal(Signal::KILL);
    }

    /// For a keeper that has no tree: returns when it is gone. Cancel-safe.
    pub async fn dismiss(&mut self) {
        let _ = shutdown(self.lifeline.as_raw_fd(), Shutdown::Write);
        while timeout(NUDGE_INTERVAL, self.process.reap()).await.is_err() {
            self.nudge();
        }
    }
}
