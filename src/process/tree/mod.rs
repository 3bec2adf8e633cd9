//! One command's process tree. Each kind of containment is one `Tree`.

#[cfg(unix)]
mod cgroup;
#[cfg(unix)]
mod foreign;
#[cfg(unix)]
mod group;
#[cfg(windows)]
mod job;
#[cfg(target_os = "linux")]
mod keeper;
#[cfg(unix)]
mod launch;
#[cfg(unix)]
mod members;
#[cfg(unix)]
mod whereabouts;

use std::pin::Pin;
use std::time::Duration;

#[cfg(unix)]
pub use foreign::ForeignTree;
#[cfg(windows)]
pub use job::ForeignTree;
#[cfg(windows)]
pub(super) use job::{Whereabouts, launch, suspend_groups};
#[cfg(unix)]
pub(super) use {
    launch::launch,
    whereabouts::{Whereabouts, suspend_groups},
};

use super::{Cleanup, Excess, Resources, Signal, Status};

/// An order does not wait: the tree carries it out by the time that `next_change` has been polled.
pub(super) trait Tree: Send {
    /// The command's, as the host sees it.
    fn pid(&self) -> i32;

    /// Where its members are to be found, for as long as it lives.
    fn whereabouts(&self) -> Whereabouts;

    /// Asks every member to end, and after `grace` ends them. A later call can only shorten the grace.
    fn stop(&mut self, grace: Duration);

    /// Signals the command alone.
    fn signal(&mut self, signal: Signal);

    /// [`Change::Obeyed`] follows. A tree that is being stopped keeps the use of its grace.
    fn pause(&mut self);

    /// [`Change::Obeyed`] follows.
    fn resume(&mut self);

    /// Cancel-safe.
    fn next_change(&mut self) -> Pin<Box<dyn Future<Output = Change> + Send + '_>>;

    /// Before the first change: whether one is on its way. It asks the system, which knows before the runtime does.
    fn has_unseen_change(&self) -> bool;

    /// Says what is known, after [`Change::Ended`] or when there is no more time to wait for that.
    fn finish(&mut self) -> Ended;
}

pub(super) enum Change {
    /// The command has ended, and others live on.
    Exited(Status),
    /// The oldest `pause` or `resume` has been carried out.
    Obeyed,
    /// The system has refused a member something, for a limit of the quota.
    #[cfg_attr(unix, expect(dead_code, reason = "only a job has limits of its own"))]
    Exceeded(Excess),
    /// The containment has broken. What can still be found is being killed.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only a keeper can be lost"))]
    Broken,
    /// The last.
    Ended,
}

#[derive(Clone, Copy)]
pub(super) struct Ended {
    pub status: Option<Status>,
    pub resources: Resources,
    pub cleanup: Cleanup,
}

#[cfg(unix)]
impl Ended {
    fn unconfirmed(status: Option<Status>, cleanup: Cleanup) -> Self {
        Self { status, resources: Resources::default(), cleanup }
    }

    /// Kills what may be left in the tree's cgroup, and removes that.
    fn leaving(mut self, leaf: Option<cgroup::Leaf>) -> Self {
        self.cleanup.cgroup = leaf.is_some();
        if let Some(leaf) = leaf.filter(|_| !self.cleanup.emptied) {
            leaf.kill();
        }
        self
    }
}
