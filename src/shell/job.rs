//! A line that runs in the background, and its log.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::trees::{Pass, pour};
use crate::os::TerminalSize;
use crate::process::{Control, Exit, Output, Process, Reason};
use crate::stream::escapes::PlainText;
use crate::stream::log::{Excerpt, Log};
use crate::terminal::Terminal;

const MAX_LOG_BYTES: usize = 4 * 1024 * 1024;

pub struct JobOptions {
    pub terminal: Option<TerminalSize>,
    pub timeout: Option<Duration>,
    pub cancel: CancellationToken,
}

#[derive(Clone)]
pub struct Job {
    control: Control,
    log: watch::Receiver<Log>,
    pub terminal: Option<Terminal>,
    /// Why what the line left in the background was stopped, if for the job's time limit or its signal.
    late_cause: Arc<OnceLock<Reason>>,
}

impl Job {
    /// `slot` is free again, and the log complete, before anyone hears that the job has finished.
    pub(super) fn follow(
        Process { control, stdout, .. }: Process,
        terminal: Option<Terminal>,
        options: JobOptions,
        pass: Pass,
        slot: OwnedSemaphorePermit,
    ) -> Self {
        let (writer, log) = watch::channel(Log::new(MAX_LOG_BYTES));
        let job = Self { control, log, terminal, late_cause: Arc::default() };
        let followed = job.clone();
        tokio::spawn(async move {
            let work = async { tokio::join!(followed.record(stdout, &writer), followed.keep_limits(options)) };
            pass.oversee(&followed.control, work).await;
            drop((pass, slot));
            writer.send_modify(Log::end);
        });
        job
    }

    async fn record(&self, output: Option<Output>, log: &watch::Sender<Log>) {
        let append = |bytes: &[u8]| log.send_modify(|log| log.push(bytes));
        let Some(terminal) = self.terminal.clone() else { return pour(output, append).await };
        let mut plain = PlainText::default();
        terminal.follow(output, |bytes| append(&plain.convert(bytes))).await;
    }

    /// Returns when the tree is gone. Its own time limit ends with the line's shell, which `server &` outlives.
    async fn keep_limits(&self, JobOptions { timeout, cancel, .. }: JobOptions) {
        let started = Instant::now();
        self.control.exited().await;
        let cause = tokio::select! {
            biased;
            () = cancel.cancelled() => Reason::Aborted,
            _ = self.control.finished() => return,
            () = sleep(timeout.unwrap_or_default().saturating_sub(started.elapsed())), if timeout.is_some() => {
                Reason::Timeout
            }
        };
        self.control.stop(cause);
        let Exit { reason, cleanup, .. } = self.control.finished().await;
        if matches!(reason, Reason::Exited | Reason::Signaled) && cleanup.killed > 0 {
            let _ = self.late_cause.set(cause);
        }
    }

    /// With nothing new at `since`, waits up to `wait` for output or for the job's end. Says if that has come.
    pub async fn read(&self, since: u64, wait: Duration) -> (Excerpt, bool) {
        if !wait.is_zero() {
            let _ = tokio::time::timeout(wait, self.wait_for(|log| log.has_news(since))).await;
        }
        let log = self.log.borrow();
        (log.read(since), log.has_ended())
    }

    pub fn log_bytes(&self) -> usize {
        self.log.borrow().size_in_bytes()
    }

    pub fn stop(&self) {
        self.control.stop(Reason::Stopped);
    }

    pub async fn finished(&self) -> Exit {
        self.wait_for(Log::has_ended).await;
        let exit = self.control.finished().await;
        Exit { reason: self.late_cause.get().copied().unwrap_or(exit.reason), ..exit }
    }

    async fn wait_for(&self, condition: impl FnMut(&Log) -> bool) {
        let _ = self.log.clone().wait_for(condition).await;
    }
}
