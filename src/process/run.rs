//! Runs a command to its end, feeding its stdin and capturing its stdout and stderr all at once.

use super::{Command, Control, Exit, Input, Output, Process, Reason, StartError, Stdio, start};
use crate::os::{self, PipeWriter};
use crate::stream::capture::{Capture, Captured};
use crate::stream::live::{LiveOutput, Tap};

#[derive(Debug)]
pub struct Ran {
    pub exit: Exit,
    pub stdout: Captured,
    pub stderr: Captured,
    /// False if the command left some of its input unread.
    pub input_consumed: bool,
}

/// Returns when the tree is gone. `input` replaces the command's stdin.
pub fn run(
    command: Command,
    input: Option<Vec<u8>>,
    captures: [Capture; 2],
) -> impl Future<Output = Result<Ran, StartError>> {
    run_live(command, input, captures, None)
}

/// As `run`. All of the output also goes to `live`, whose reader holds the command back.
pub async fn run_live(
    mut command: Command,
    input: Option<Vec<u8>>,
    captures: [Capture; 2],
    live: Option<LiveOutput>,
) -> Result<Ran, StartError> {
    // A write succeeds whether or not it is ever read. Our own copy of the far end shows what was left.
    let mut feed = None;
    if let Some(bytes) = input {
        let (pipe, theirs) = PipeWriter::new().map_err(StartError::system("make pipes"))?;
        feed = Some((bytes, pipe, theirs.try_clone().map_err(StartError::system("make pipes"))?));
        command.stdio[0] = Stdio::Given(theirs);
    }
    let Process { control, stdout, stderr, .. } = start(command).await?;

    let feeding = async {
        let Some((bytes, pipe, far_end)) = feed else { return true };
        let written = Input::new(pipe, &control.shared).write_all(&bytes).await;
        drop(bytes);
        control.finished().await;
        written && os::is_empty(&far_end)
    };
    let [stdout_capture, stderr_capture] = captures;
    let tap = |stream| live.as_ref().map(|live| live.tap(stream));
    let noting_exit = async {
        let Some(live) = &live else { return };
        control.exited().await;
        live.note_exit();
    };
    let (input_consumed, (), stdout, stderr) = tokio::join!(
        feeding,
        noting_exit,
        collect(stdout, stdout_capture, tap("stdout"), &control),
        collect(stderr, stderr_capture, tap("stderr"), &control),
    );

    let mut exit = control.finished().await;
    // The limit was passed before the command exited, even if those bytes were read after.
    if (stdout.must_stop() || stderr.must_stop()) && matches!(exit.reason, Reason::Exited | Reason::Signaled) {
        exit.reason = Reason::Overflow;
    }
    Ok(Ran { exit, stdout: stdout.finish(), stderr: stderr.finish(), input_consumed })
}

async fn collect(output: Option<Output>, mut capture: Capture, mut tap: Option<Tap>, control: &Control) -> Capture {
    let Some(mut output) = output else { return capture };
    let mut stopped = false;
    loop {
        if let Some(tap) = &tap {
            // Once the tree is gone, no more is left than a pipe holds.
            tokio::select! {
                biased;
                () = tap.room() => {}
                _ = control.finished() => {}
            }
        }
        let keep = |bytes: &[u8]| {
            capture.push(bytes);
            if let Some(tap) = &mut tap {
                tap.push(bytes);
            }
        };
        if output.read_with(keep).await.is_none() {
            return capture;
        }
        if capture.must_stop() && !std::mem::replace(&mut stopped, true) {
            control.stop(Reason::Overflow);
        }
    }
}
