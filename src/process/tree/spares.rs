//! Hands keepers on between trees that follow each other closely, since a new one is much of a short command's cost.
//!
//! Spares exist only while somebody holds a `Lease`, so a host that has nothing running has no keeper either.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::keeper::Keeper;
use crate::process::sys::Privileges;

/// A spare that has waited this long is dismissed by the next sweep, and sweeps are this far apart.
const IDLE_LIMIT: Duration = Duration::from_millis(10);

/// A keeper passes on the resource limits and the cgroup that the host had at its start, so it must be young.
const AGE_LIMIT: Duration = Duration::from_secs(1);

/// A spare that takes longer to end is reaped whenever it does.
const END_LIMIT: Duration = Duration::from_secs(5);

static POOL: Mutex<Pool> = Mutex::new(Pool { spares: Vec::new(), leases: 0, swept: false });

/// Held while spares that have left the pool are still ending.
static DISMISSING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

struct Pool {
    /// The one that has waited longest is first.
    spares: Vec<Spare>,
    leases: usize,
    /// Whether `sweep` is running.
    swept: bool,
}

struct Spare {
    keeper: Keeper,
    since: Instant,
}

/// Held by each tree that has a keeper, and by whatever is about to start one tree after another.
#[derive(Debug)]
pub struct Lease(());

impl Lease {
    pub fn begin() -> Self {
        pool().leases += 1;
        Self(())
    }

    /// If it is the last, returns when no spare is left. Dropping it instead leaves them to the sweep.
    pub async fn end(self) {
        drop(self);
        if pool().leases == 0 {
            dismiss(|pool| if pool.leases == 0 { pool.spares.len() } else { 0 }).await;
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        pool().leases -= 1;
    }
}

/// For the holder of a lease: whether there is another.
pub(super) fn have_takers() -> bool {
    pool().leases > 1
}

/// Only one whose `Privileges` are still those of the host.
pub(super) fn take() -> Option<Keeper> {
    pool().spares.last()?;
    let now = Privileges::of_host()?;
    pool().spares.pop_if(|spare| spare.keeper.privileges() == Some(&now)).map(|spare| spare.keeper)
}

/// Gives the keeper back if it does not stay, or is too old.
pub(super) fn offer(keeper: Keeper) -> Option<Keeper> {
    if keeper.privileges().is_none() || keeper.age() > AGE_LIMIT {
        return Some(keeper);
    }
    let mut pool = pool();
    pool.spares.push(Spare { keeper, since: Instant::now() });
    if !std::mem::replace(&mut pool.swept, true) {
        tokio::spawn(sweep());
    }
    None
}

async fn sweep() {
    loop {
        sleep(IDLE_LIMIT).await;
        dismiss(|pool| pool.spares.partition_point(|spare| spare.since.elapsed() >= IDLE_LIMIT)).await;
        let mut pool = pool();
        if pool.spares.is_empty() {
            pool.swept = false;
            return;
        }
    }
}

/// Ends that many of the spares that have waited longest.
async fn dismiss(count: fn(&Pool) -> usize) {
    let _turn = DISMISSING.lock().await;
    let leaving: Vec<_> = {
        let mut pool = pool();
        let count = count(&pool);
        pool.spares.drain(..count).collect()
    };
    for spare in &leaving {
        spare.keeper.release();
    }
    let deadline = Instant::now() + END_LIMIT;
    for mut spare in leaving {
        let _ = timeout_at(deadline, spare.keeper.dismiss()).await;
    }
}

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}
