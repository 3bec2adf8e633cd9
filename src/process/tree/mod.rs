//! One command's process tree, under either containment. Both take the keeper's orders and give the same news.

mod foreign;
mod group;
#[cfg(target_os = "linux")]
mod image;
#[cfg(target_os = "linux")]
mod job;
#[cfg(target_os = "linux")]
mod keeper;
#[cfg(target_os = "linux")]
mod kept;
mod members;

use std::ffi::CStr;
use std::os::fd::BorrowedFd;

use super::cgroup::Leaf;
use super::plumbing::Plumbing;
use super::program::Program;
use super::protocol::Order;
use super::sys::SpawnError;
use super::{Containment, Resources, Settings, Status};
pub use foreign::ForeignTree;
use group::Group;

pub(super) struct Launch<'a> {
    pub program: &'a Program,
    pub settings: &'a Settings,
    pub cwd: Option<&'a CStr>,
    /// Kept open, out of the command's reach, until the tree is gone.
    pub held: &'a [BorrowedFd<'a>],
    pub leaf: Option<&'a Leaf>,
}

pub(super) enum LaunchError {
    Pipes(std::io::Error),
    Spawn(SpawnError),
    /// The keeper cannot run on this system, for this reason.
    NoKeeper(String),
}

impl From<SpawnError> for LaunchError {
    fn from(error: SpawnError) -> Self {
        Self::Spawn(error)
    }
}

pub(super) enum News {
    /// The command has ended, and others live on.
    Exited(Status),
    /// The oldest `Pause` or `Resume` has been carried out.
    Obeyed,
    /// The keeper has died. What can still be found is being killed.
    #[cfg(target_os = "linux")]
    KeeperLost,
    Ended(Ended),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Ended {
    pub status: Option<Status>,
    pub resources: Resources,
    pub killed: u32,
    pub emptied: bool,
    pub confirmed: bool,
}

pub(super) enum Tree {
    #[cfg(target_os = "linux")]
    Kept(kept::Kept),
    Group(Group),
}

impl Tree {
    pub async fn launch(
        containment: Containment,
        launch: &Launch<'_>,
        plumbing: &mut Plumbing,
    ) -> Result<Self, LaunchError> {
        match containment {
            #[cfg(target_os = "linux")]
            Containment::Subreaper => kept::Kept::launch(launch, plumbing).await.map(Self::Kept),
            #[cfg(not(target_os = "linux"))]
            Containment::Subreaper => Err(LaunchError::NoKeeper("it needs Linux".to_owned())),
            Containment::ProcessGroup => {
                let fds = plumbing.commands_ends().map_err(LaunchError::Pipes)?;
                Ok(Self::Group(Group::launch(launch, &fds).await?))
            }
        }
    }

    pub fn pid(&self) -> i32 {
        match self {
            #[cfg(target_os = "linux")]
            Self::Kept(kept) => kept.pid(),
            Self::Group(group) => group.pid(),
        }
    }

    pub async fn order(&mut self, order: Order, leaf: Option<&Leaf>) {
        match self {
            #[cfg(target_os = "linux")]
            Self::Kept(kept) => kept.order(order).await,
            Self::Group(group) => group.order(order, leaf).await,
        }
    }

    /// What is known when there is no more time to wait for `News::Ended`.
    pub fn so_far(&self) -> Ended {
        match self {
            #[cfg(target_os = "linux")]
            Self::Kept(kept) => kept.so_far(),
            Self::Group(group) => group.so_far(),
        }
    }

    /// Cancel-safe. `Ended` is the last.
    pub async fn news(&mut self, leaf: Option<&Leaf>) -> News {
        match self {
            #[cfg(target_os = "linux")]
            Self::Kept(kept) => kept.news(leaf).await,
            Self::Group(group) => group.news(leaf).await,
        }
    }
}
