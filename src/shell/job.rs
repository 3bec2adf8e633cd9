//! A line that runs in the background, and its log.

use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, watch};

use super::job_log::{Excerpt, JobLog};
use super::trees::{Pass, pour};
use crate::process::{Control, Exit, Process, Reason};

const MAX_LOG_BYTES: usize = 4 * 1024 * 1024;

#[derive(Clone, Debug)]
pub struct Job {
    control: Control,
    log: watch::Receiver<JobLog>,
}

impl Job {
    /// `slot` is free again, and the log complete, before anyone hears that the job has finished.
    pub(super) fn follow(Process { control, stdout, .. }: Process, pass: Pass, slot: OwnedSemaphorePermit) -> Self {
        let (writer, log) = watch::channel(JobLog::new(MAX_LOG_BYTES));
        let job = Self { control: control.clone(), log };
        tokio::spawn(async move {
            let logging = pour(stdout, |bytes| writer.send_modify(|log| log.push(bytes)));
            pass.oversee(&control, async { tokio::join!(logging, control.finished()) }).await;
            drop((pass, slot));
            writer.send_modify(JobLog::end);
        });
        job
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
        self.wait_for(JobLog::has_ended).await;
        self.control.finished().await
    }

    async fn wait_for(&self, condition: impl FnMut(&JobLog) -> bool) {
        let _ = self.log.clone().wait_for(condition).await;
    }
}
