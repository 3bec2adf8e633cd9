//! Accounts for every tree that a shell starts, so that closing it can end them all and wait.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};
use tokio_util::sync::CancellationToken;

use super::{Notice, ShellError};
use crate::process::{Control, Exit, Output, Reason, runtime};
use crate::sandbox::{Entry, SharedSandbox};

/// Each costs a keeper and three descriptors of the host.
const MAX_LINGERING: usize = 64;

#[derive(Debug, Default)]
pub struct Trees {
    closing: CancellationToken,
    /// Read by every `Pass`. Closing waits for its turn to write.
    gate: Arc<RwLock<()>>,
    lingering: Mutex<VecDeque<Control>>,
    boundary: Arc<Boundary>,
    /// A lingering tree has written for the first time, and no line's result has said so yet.
    discarded: Arc<AtomicBool>,
}

/// What becomes of a tree that lost its keeper or has a survivor.
#[derive(Debug, Default)]
struct Boundary {
    sandbox: Option<SharedSandbox>,
    /// Until a line's result has said so.
    unreported: Mutex<Option<Notice>>,
}

/// Taken before a start and held until the tree is gone, so that no start can slip past a close.
/// Dropping it sooner, as a panic does, stops the tree.
#[derive(Debug)]
pub struct Pass {
    closing: CancellationToken,
    held: Option<OwnedRwLockReadGuard<()>>,
    tree: Option<Control>,
    /// The tree's way into its sandbox.
    pub entry: Option<Arc<Entry>>,
    boundary: Arc<Boundary>,
}

impl Trees {
    pub fn within(sandbox: Option<SharedSandbox>) -> Self {
        Self { boundary: Arc::new(Boundary { sandbox, unreported: Mutex::default() }), ..Self::default() }
    }

    pub fn admit(&self) -> Result<Pass, ShellError> {
        let held = Arc::clone(&self.gate).try_read_owned().ok().filter(|_| !self.closing.is_cancelled());
        let held = Some(held.ok_or(ShellError::Closed)?);
        Ok(Pass { closing: self.closing.clone(), held, tree: None, entry: None, boundary: Arc::clone(&self.boundary) })
    }

    /// Given once for the trees that may have let something escape since the last call.
    pub fn take_escape_notice(&self) -> Option<Notice> {
        self.boundary.unreported.lock().take()
    }

    /// Given once for the lines whose output has begun to be discarded since the last call.
    pub fn take_discard_notice(&self) -> Option<Notice> {
        self.discarded.swap(false, SeqCst).then_some(Notice::OutputDiscarded)
    }

    /// Lets what a line left in the background live on. Its pipes stay open, or its next write would kill it.
    pub fn linger(&self, pass: Pass, control: Control, outputs: [Option<Output>; 2]) -> Option<Notice> {
        if control.exit().is_some() {
            return None;
        }
        let mut lingering = self.lingering.lock();
        lingering.retain(|control| control.exit().is_none());
        lingering.push_back(control.clone());
        let (discarded, wrote) = (Arc::clone(&self.discarded), Arc::new(AtomicBool::new(false)));
        let discard = move |_: &[u8]| {
            discarded.fetch_or(!wrote.swap(true, SeqCst), SeqCst);
        };
        let [stdout, stderr] = outputs.map(|output| pour(output, discard.clone()));
        tokio::spawn(async move {
            pass.oversee(&control, async { tokio::join!(stdout, stderr, control.finished()) }).await
        });

        let oldest = (lingering.len() > MAX_LINGERING).then(|| lingering.pop_front())??;
        oldest.stop(Reason::Stopped);
        Some(Notice::BackgroundStopped { max_lines: MAX_LINGERING })
    }

    pub async fn close(&self) {
        self.closing.cancel();
        drop(self.gate.write().await);
        if let Some(sandbox) = &self.boundary.sandbox {
            sandbox.close().await;
        }
    }
}

impl Boundary {
    fn tree_ended(&self, exit: &Exit) {
        if !exit.cleanup.is_thorough() {
            let is_held = self.sandbox.as_ref().is_some_and(SharedSandbox::kill_strays);
            *self.unreported.lock() = Some(if is_held { Notice::StraysKilled } else { Notice::CleanupUnconfirmed });
        }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let Some(tree) = self.tree.take() else { return };
        if let Some(exit) = tree.exit() {
            self.boundary.tree_ended(&exit);
            return;
        }
        tree.stop(Reason::Stopped);
        let (held, boundary) = (self.held.take(), Arc::clone(&self.boundary));
        if let Ok(runtime) = runtime() {
            runtime.spawn(async move {
                boundary.tree_ended(&tree.finished().await);
                drop(held);
            });
        }
    }
}

impl Pass {
    /// Call it as soon as the tree has started.
    pub fn own(&mut self, tree: &Control) {
        self.tree = Some(tree.clone());
    }

    /// Awaits `work`, and stops the tree if the shell is closed meanwhile.
    pub async fn oversee<T>(&self, control: &Control, work: impl Future<Output = T>) -> T {
        stop_on(&self.closing, Reason::Stopped, control, work).await
    }
}

/// Unlike `Settings::cancel`, this has no hold on the tree once `work` is done.
pub async fn stop_on<T>(
    token: &CancellationToken,
    reason: Reason,
    control: &Control,
    work: impl Future<Output = T>,
) -> T {
    let mut work = std::pin::pin!(work);
    if let Some(result) = token.run_until_cancelled(&mut work).await {
        return result;
    }
    control.stop(reason);
    work.await
}

/// Reads a pipe to its end.
pub async fn pour(output: Option<Output>, mut consume: impl FnMut(&[u8])) {
    let Some(mut output) = output else { return };
    while output.read_with(&mut consume).await.is_some() {}
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::{Command, Settings, start};

    #[test]
    fn a_panic_stops_the_tree_and_closing_waits_for_it() {
        runtime().unwrap().block_on(async {
            let trees = Trees::default();
            let mut pass = trees.admit().unwrap();
            let control = start(Command::new("/bin/sleep", ["60"], Settings::default())).await.unwrap().control;
            pass.own(&control);
            let owner = tokio::spawn(async move {
                let _pass = pass;
                panic!("on purpose");
            });
            assert!(owner.await.is_err());
            trees.close().await;
            assert_eq!(control.exit().map(|exit| (exit.reason, exit.cleanup.emptied)), Some((Reason::Stopped, true)));
        });
    }
}
