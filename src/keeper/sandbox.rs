//! Follows a sandbox's plan.
//!
//! With namespaces, the keeper goes on as a child within them. The first process stays outside, and only waits.

use crate::command::{Failure, Fds};
use crate::plan::{self, Action, DEVICES, Kind, MAX_SLOTS, NAMESPACES, OPTIONAL, SIGNALS, WRITABLE};
use crate::protocol::Step;
use crate::sys::{self, EBADF, EEXIST, ENOENT, Errno, Fd, confine, mounts, sockets};
use crate::{connect, signals};

/// What the keeper does for its sandbox while the tree lives.
#[derive(Default)]
pub struct Services {
    /// The host asks here for sockets of the sandbox's network.
    pub channel: Option<Fd>,
    /// The command's `connect` calls arrive here.
    pub connects: Option<Fd>,
    /// Its signals arrive there instead.
    judges_signals: bool,
}

pub fn has_listener(plan: &[u8]) -> bool {
    plan::actions(plan).any(|action| action.kind == Kind::Filter && action.number != 0)
}

pub fn has_namespaces(plan: &[u8]) -> bool {
    plan::actions(plan).next().is_some_and(|first| matches!(first.kind, Kind::Unshare | Kind::Join))
}

/// Gives the pid of the keeper that goes on within the namespaces, or `None` in that keeper, or without namespaces.
pub fn enter(plan: &[u8], fds: &Fds) -> Result<Option<i32>, Failure> {
    let Some(first) = plan::actions(plan).next() else { return Ok(None) };
    let enter = || match first.kind {
        Kind::Unshare => confine::fork_into_new_namespaces(),
        Kind::Join => {
            (0..NAMESPACES.len())
                .try_for_each(|index| descriptor(fds, usize::from(first.number) + index)?.join_namespace())?;
            let child = sys::fork()?;
            if child.is_none() {
                sys::become_subreaper()?;
            }
            Ok(child)
        }
        _ => Ok(None),
    };
    enter().map_err(|errno| (Step::Sandbox(0), errno))
}

/// Carries out the actions that are not the command's own.
pub fn set_up(plan: &[u8], fds: &mut Fds) -> Result<Services, Failure> {
    let (mut slots, mut services) = ([const { None }; MAX_SLOTS], Services::default());
    for (index, action) in (0..).zip(plan::actions(plan)) {
        match act(action, fds, &mut slots, &mut services) {
            Err(ENOENT) if action.flags & OPTIONAL != 0 => {}
            done => done.map_err(|errno| (Step::Sandbox(index), errno))?,
        }
    }
    Ok(services)
}

fn act(action: Action, fds: &mut Fds, slots: &mut [Option<Fd>], services: &mut Services) -> Result<(), Errno> {
    let (path, number, has) = (action.string(0), usize::from(action.number), |flag| action.flags & flag != 0);
    let unless_there = |made| if made == Err(EEXIST) { Ok(()) } else { made };
    let channel = services.channel.as_ref().ok_or(EBADF);
    match action.kind {
        Kind::Unshare => mounts::make_private().and_then(|()| confine::shield()),
        Kind::Join => confine::shield(),
        Kind::Take => {
            *slots.get_mut(number).ok_or(EBADF)? = Some(mounts::take(path, has(WRITABLE), has(DEVICES))?);
            Ok(())
        }
        Kind::Place => mounts::place(&slots.get_mut(number).and_then(Option::take).ok_or(ENOENT)?, path),
        Kind::SealAll => mounts::seal_all(),
        Kind::Seal => mounts::seal(path),
        Kind::Mount => mounts::mount(path, action.string(1), action.string(2)),
        Kind::Folder => unless_there(mounts::make_folder(path, number)),
        Kind::File => unless_there(mounts::make_file(path, number)),
        Kind::Link => unless_there(mounts::make_link(path, action.string(1))),
        Kind::AllowWrite => confine::allow_write(descriptor(fds, number)?, &mounts::locate(path)?),
        Kind::Loopback => sockets::raise_loopback(),
        Kind::Channel => {
            services.channel = fds.get_mut(number).and_then(Option::take);
            Ok(())
        }
        Kind::Listen => {
            // A kernel without IPv6 has no such loopback, and the host then gets an empty message.
            let listener = sockets::listen(action.payload, action.number);
            channel?.send_descriptors([if action.payload.len() > 4 { listener.ok() } else { Some(listener?) }])
        }
        Kind::Share => {
            // A shielded process may not list this folder, unless it is root.
            let folder = Fd::open_folder(c"/proc/self")?.locate(c"ns")?;
            channel?.send_descriptors(NAMESPACES.map(|name| folder.open(name).ok()))
        }
        Kind::Filter => {
            services.judges_signals = action.number == SIGNALS;
            Ok(())
        }
        Kind::Directory | Kind::Restrict => Ok(()),
    }
}

/// In the command's own process, just before its exec. A filter's listener is sent to `keeper`.
pub fn confine_command(plan: &[u8], fds: &Fds, keeper: Option<&Fd>) -> Result<(), Failure> {
    if !plan.is_empty() {
        confine::give_up_privileges(has_namespaces(plan)).map_err(|errno| (Step::Sandbox(0), errno))?;
    }
    for (index, action) in (0..).zip(plan::actions(plan)) {
        let done = match action.kind {
            Kind::Directory => sys::change_directory(action.string(0)).map_err(|errno| (Step::Cwd, errno)).map(Ok)?,
            Kind::Restrict => descriptor(fds, action.number.into()).and_then(confine::restrict),
            Kind::Filter if action.number == 0 => confine::filter(action.payload),
            Kind::Filter => confine::filter_with_listener(action.payload)
                .and_then(|listener| keeper.ok_or(EBADF)?.send_descriptors([Some(listener)])),
            _ => Ok(()),
        };
        done.map_err(|errno| (Step::Sandbox(index), errno))?;
    }
    Ok(())
}

impl Services {
    /// Answers one request of the host's, with an IPv4 and an IPv6 socket.
    pub fn serve_host(&mut self) {
        let answer = |channel: &Fd| channel.send_descriptors([false, true].map(|ipv6| sockets::tcp(ipv6).ok()));
        self.channel.take_if(|channel| channel.read(&mut [0]) != Ok(1) || answer(channel).is_err());
    }

    pub fn serve_command(&mut self) {
        // Once nothing is left that has the filter, the listener is for ever ready.
        self.connects.take_if(|listener| !listener.has_input());
        self.connects.iter().for_each(if self.judges_signals { signals::serve } else { connect::serve });
    }
}

fn descriptor(fds: &Fds, number: usize) -> Result<&Fd, Errno> {
    fds.get(number).and_then(Option::as_ref).ok_or(EBADF)
}
