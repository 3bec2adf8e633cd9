//! Limits on the memory and the processes of a tree, or of several trees together.
//!
//! On Unix the kernel's own do not serve: rlimits are per process and spare root, and a cgroup's controllers are seldom ours
//! to enable. So each quota has a thread that samples its trees. It leaves the kill to the supervisor.
//! On Windows a tree's job has limits too, which hold between two samples.

mod sample;

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::SetOnce;

use super::tree::{Whereabouts, suspend_groups};
use super::{Excess, StartError};
use crate::os;

/// Between samples the thread rests for a multiple of what the last one took, within these bounds.
const MIN_REST: Duration = Duration::from_millis(20);
const MAX_REST: Duration = Duration::from_millis(250);
const REST_FACTOR: u32 = 4;

/// All trees that are started with one quota count together.
#[derive(Debug)]
pub struct Quota {
    pub(super) max_memory_bytes: Option<u64>,
    pub(super) max_processes: Option<usize>,
    /// Not empty for exactly as long as the thread runs.
    watches: Mutex<Vec<Weak<Watch>>>,
    unreported: Mutex<Option<Excess>>,
}

/// One tree's place in a quota. Dropping it ends the sampling of that tree.
#[derive(Default)]
pub(super) struct Watch {
    /// `None` until the tree has started.
    whereabouts: Mutex<Option<Whereabouts>>,
    verdict: SetOnce<Excess>,
}

impl Quota {
    /// `None` without a limit.
    pub fn new(max_memory_bytes: Option<u64>, max_processes: Option<usize>) -> Option<Arc<Self>> {
        (max_memory_bytes.is_some() || max_processes.is_some()).then(|| {
            Arc::new(Self { max_memory_bytes, max_processes, watches: Mutex::default(), unreported: Mutex::default() })
        })
    }

    /// Why a tree was last killed, if one was since the last call.
    pub fn take_excess(&self) -> Option<Excess> {
        self.unreported.lock().take()
    }

    /// Comes before the start, so that nothing runs which cannot be watched.
    pub(super) fn admit(self: &Arc<Self>) -> Result<Arc<Watch>, StartError> {
        if !os::has_process_table() {
            return Err(StartError::NoProcessTable);
        }
        let (watch, mut watches) = (Arc::new(Watch::default()), self.watches.lock());
        if watches.is_empty() {
            let quota = Arc::clone(self);
            std::thread::Builder::new()
                .name("hostrun-quota".to_owned())
                .spawn(move || quota.enforce())
                .map_err(StartError::system("start the thread that maxMemoryBytes and maxProcesses need"))?;
        }
        watches.push(Arc::downgrade(&watch));
        Ok(watch)
    }

    fn enforce(&self) {
        let mut rest = MIN_REST;
        loop {
            std::thread::sleep(rest);
            let Some(watches) = self.watched() else { return };
            let began = Instant::now();
            let mut trees: Vec<_> = watches.iter().map(|watch| watch.members(self.max_processes)).collect();
            while let Some((largest, excess)) = self.judge(&trees) {
                suspend_groups(&std::mem::take(&mut trees[largest]));
                *self.unreported.lock() = Some(excess);
                let _ = watches[largest].verdict.set(excess);
            }
            rest = (began.elapsed() * REST_FACTOR).clamp(MIN_REST, MAX_REST);
        }
    }

    /// A tree that is being killed no longer counts, or it would take the others with it.
    fn watched(&self) -> Option<Vec<Arc<Watch>>> {
        let mut watches = self.watches.lock();
        watches.retain(|watch| watch.upgrade().is_some_and(|watch| !watch.verdict.initialized()));
        (!watches.is_empty()).then(|| watches.iter().filter_map(Weak::upgrade).collect())
    }

    fn judge(&self, trees: &[Vec<os::Listed>]) -> Option<(usize, Excess)> {
        let processes = |max| Some((sample::over_processes(trees, max)?, Excess::Processes(max)));
        let memory = |max| Some((sample::over_memory(trees, max)?, Excess::Memory(max)));
        self.max_processes.and_then(processes).or_else(|| self.max_memory_bytes.and_then(memory))
    }
}

impl Watch {
    pub fn begin(&self, whereabouts: Whereabouts) {
        *self.whereabouts.lock() = Some(whereabouts);
    }

    /// Returns when the tree has to be killed. Cancel-safe.
    pub async fn exceeded(&self) -> Excess {
        *self.verdict.wait().await
    }

    fn members(&self, max_processes: Option<usize>) -> Vec<os::Listed> {
        // A fork bomb can grow faster than it is listed. The margin is for members that end before they are confirmed.
        let enough = max_processes.map_or(usize::MAX, |max| max.saturating_mul(2).saturating_add(64));
        self.whereabouts.lock().as_mut().map(|whereabouts| whereabouts.members(enough)).unwrap_or_default()
    }
}
