//! Follows one foreground line until its shell has exited.

use std::path::PathBuf;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Notice;
use super::recorder::{Recorded, Recorder};
use super::trees::{Pass, Trees, stop_on};
use crate::process::{Control, Output, Process, Reason, Status};

#[derive(Clone, Debug)]
pub struct Limits {
    pub timeout: Duration,
    /// For each stream.
    pub max_output_bytes: usize,
    /// Stops the line while it runs, and not what it leaves in the background.
    pub cancel: CancellationToken,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// `None` if the line was not run.
    pub reason: Option<Reason>,
    pub status: Status,
    pub duration: Duration,
    pub stdout: String,
    pub stderr: String,
    pub notices: Vec<Notice>,
}

impl Outcome {
    pub fn spill_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.notices.iter().filter_map(|notice| match notice {
            Notice::OutputCut { spill: Some((path, _)), .. } => Some(path),
            _ => None,
        })
    }
}

/// A line whose shell has started.
pub struct Line {
    pub pass: Pass,
    pub process: Process,
    pub started: Instant,
}

impl Line {
    /// Output over the limit goes to `spill_stem`, with the stream's name as the extension.
    pub async fn follow(self, limits: &Limits, spill_stem: Option<PathBuf>, trees: &Trees) -> Outcome {
        let Self { pass, process: Process { control, mut stdout, mut stderr, .. }, started } = self;
        let record = |stream, output| {
            let spill_path = spill_stem.as_ref().map(|stem| stem.with_extension(stream));
            record(output, Recorder::new(stream, limits.max_output_bytes, spill_path), &control)
        };
        let work = async { tokio::join!(record("stdout", &mut stdout), record("stderr", &mut stderr), over(&control)) };
        let work = stop_on(&limits.cancel, Reason::Aborted, &control, Box::pin(work));
        let (out, err, status) = pass.oversee(&control, work).await;

        let (reason, duration) = (control.cause(), started.elapsed());
        let evicted = trees.linger(pass, control, [stdout, stderr]);
        let notices = [out.cut, err.cut, evicted].into_iter().flatten().collect();
        Outcome { reason, status, duration, stdout: out.text, stderr: err.text, notices }
    }
}

/// A line that ends by itself is over when its shell exits. One that we end is over when its whole tree is gone.
async fn over(control: &Control) -> Status {
    let status = control.exited().await;
    if !matches!(control.cause(), Some(Reason::Exited | Reason::Signaled)) {
        control.finished().await;
    }
    status
}

async fn record(output: &mut Option<Output>, mut recorder: Recorder, control: &Control) -> Recorded {
    if let Some(output) = output {
        loop {
            tokio::select! {
                biased;
                _ = over(control) => break output.read_buffered(|bytes| recorder.push(bytes)),
                read = output.read_with(|bytes| recorder.push(bytes)) => if read.is_none() { break },
            }
            recorder.digest().await;
        }
    }
    recorder.finish().await
}
