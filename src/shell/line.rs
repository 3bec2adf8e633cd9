//! Follows one foreground line until its shell has exited and its output is in.

use std::path::PathBuf;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::Notice;
use super::recorder::Recorder;
use super::trees::{Pass, Trees, stop_on};
use crate::process::{Control, Output, Process, Reason, Status};
use crate::sandbox::Report;
use crate::stream::live::LiveOutput;

/// How long others may go on writing after a line's shell has exited. `server &` waits for all of it.
const LATE_OUTPUT_WAIT: Duration = Duration::from_millis(250);
const SUBSTITUTION_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub timeout: Duration,
    /// For each stream.
    pub max_output_bytes: usize,
    /// Stops the line while it runs, and not what it leaves in the background.
    pub cancel: CancellationToken,
    pub merge_output: bool,
    /// Gets all of the output until the line is over. Its reader holds the line back.
    pub live: Option<LiveOutput>,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// `None` if the line was not run.
    pub reason: Option<Reason>,
    pub status: Status,
    pub duration: Duration,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub notices: Vec<Notice>,
    pub sandbox: Option<Report>,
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
    /// From `has_substitution`.
    pub substitutes: bool,
}

/// Whether a line seems to write through a process substitution, whose reader no shell waits for. Such a line
/// is given more time. No notice may rest on this alone: a function or a script can do the same.
pub fn has_substitution(line: &str) -> bool {
    line.contains(">(")
}

impl Line {
    /// Output over the limit goes to `spill_stem`, with the stream's name as the extension.
    pub async fn follow(self, limits: &Limits, spill_stem: Option<PathBuf>, trees: &Trees) -> Outcome {
        let Self { pass, process: Process { control, stdout, stderr, .. }, started, substitutes } = self;
        let mut outputs = [stdout, stderr];
        let mut recorders = ["stdout", "stderr"].map(|stream| {
            let spill_path = spill_stem.as_ref().map(|stem| stem.with_extension(stream));
            Recorder::new(stream, limits.max_output_bytes, spill_path, limits.live.as_ref())
        });

        let running =
            async { tokio::join!(record_until(over(&control), &mut outputs, &mut recorders), over(&control)) };
        let running = stop_on(&limits.cancel, Reason::Aborted, &control, Box::pin(running));
        let (mut closed, status) = pass.oversee(&control, running).await;
        if !closed {
            limits.live.iter().for_each(LiveOutput::note_exit);
            let patience = if substitutes { SUBSTITUTION_WAIT } else { LATE_OUTPUT_WAIT };
            let patience = patience.min(limits.timeout.saturating_sub(started.elapsed()));
            let given_up = limits.cancel.run_until_cancelled(sleep(patience));
            closed = pass.oversee(&control, Box::pin(record_until(given_up, &mut outputs, &mut recorders))).await;
        }
        // What it left behind may have passed a limit meanwhile.
        over(&control).await;
        for (output, recorder) in outputs.iter_mut().flatten().zip(&mut recorders) {
            output.read_buffered(|bytes| recorder.push(bytes));
        }

        let (reason, duration) = (control.cause(), started.elapsed());
        let [out, err] = recorders.map(Recorder::finish);
        let unfinished = (!closed && control.exit().is_none()).then_some(Notice::OutputUnfinished);
        let discarded = trees.take_discard_notice();
        let sandbox = pass.entry.as_ref().map(|entry| entry.report(started));
        let evicted = trees.linger(pass, control, outputs);
        let notices = [out.cut, err.cut, unfinished, evicted, discarded, trees.take_escape_notice()];
        let notices = notices.into_iter().flatten().collect();
        Outcome { reason, status, duration, stdout: out.bytes, stderr: err.bytes, notices, sandbox }
    }
}

/// A line that ends by itself is over when its shell exits. One that we end, or whose status went with its keeper, is
/// over when its whole tree is gone.
async fn over(control: &Control) -> Status {
    let status = control.exited().await;
    let is_known = status.code.is_some() || status.signal.is_some();
    if !is_known || !matches!(control.cause(), Some(Reason::Exited | Reason::Signaled)) {
        control.finished().await;
    }
    status
}

/// Says whether both pipes reached their end first.
async fn record_until(end: impl Future, outputs: &mut [Option<Output>; 2], recorders: &mut [Recorder; 2]) -> bool {
    let ([stdout, stderr], [out, err]) = (outputs, recorders);
    tokio::select! {
        biased;
        _ = end => false,
        _ = async { tokio::join!(record(stdout, out), record(stderr, err)) } => true,
    }
}

async fn record(output: &mut Option<Output>, recorder: &mut Recorder) {
    let Some(output) = output else { return };
    while output.read_with(|bytes| recorder.push(bytes)).await.is_some() {
        recorder.room().await;
    }
}
