//! A running CLI's three pipes, all pumped at once. Its output is framed and read straight from the pipe.

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::isolation::Redactor;
use super::limits::Cut;
use super::protocol::Outgoing;
use super::run_folders::RunFolders;
use super::transcript::Transcript;
use crate::events::{Circumstances, Ending, FrameKind, Reader, StreamReader, Summary};
use crate::process::{Control, Exit, Input, Output, Process, Reason};
use crate::stream::capture::{Capture, Overflow};

const STDERR_TAIL_BYTES: usize = 64 * 1024;
/// A CLI that leaves this many writes waiting does not read its input, and is sent no more.
const MAX_WAITING_WRITES: usize = 1024;

/// What a run brings to its CLI's process.
pub struct RunParts {
    pub stream: StreamReader,
    pub transcript: Option<Transcript>,
    pub folders: RunFolders,
    pub abort: CancellationToken,
    /// An output schema was given.
    pub expects_json: bool,
}

pub struct RunningCli {
    control: Control,
    stdin: Option<mpsc::Sender<Vec<u8>>>,
    stdout: Option<(Output, Redactor)>,
    stderr: Option<(Output, Redactor)>,
    stderr_tail: Capture,
    reading: bool,
    exit: Option<Exit>,
    parts: RunParts,
}

impl RunningCli {
    pub fn new(process: Process, parts: RunParts) -> Self {
        let Process { control, stdin, stdout, stderr } = process;
        let stderr_tail = Capture::new(STDERR_TAIL_BYTES, Overflow::Tail);
        let stdin = stdin.map(start_writer);
        let redactor = parts.folders.isolation.as_ref().map(|isolation| isolation.redactor.clone());
        let [stdout, stderr] = [stdout, stderr].map(|pipe| pipe.zip(Some(redactor.clone().unwrap_or_default())));
        Self { control, stdin, stdout, stderr, stderr_tail, reading: true, exit: None, parts }
    }

    pub fn control(&self) -> &Control {
        &self.control
    }

    pub fn reader(&mut self) -> &mut Reader {
        &mut self.parts.stream.reader
    }

    pub fn abort_token(&self) -> CancellationToken {
        self.parts.abort.clone()
    }

    pub fn expects_json(&self) -> bool {
        self.parts.expects_json
    }

    /// The tree is gone, and all that it wrote has been read.
    pub fn is_over(&self) -> bool {
        self.exit.is_some() && self.stdout.is_none() && self.stderr.is_none()
    }

    /// Further output goes to the transcript alone.
    pub fn stop_reading(&mut self) {
        self.reading = false;
    }

    /// Waits until a pipe has something or the tree has ended. Cancel-safe, and not to be called once it is over.
    ///
    /// Unless the consumer `has_room`, stdout is left to fill up. What a tree leaves in it is always read.
    pub async fn listen(&mut self, has_room: bool, mut on_frame: impl FnMut(&mut Reader, FrameKind, &str)) {
        let RunParts { stream, transcript, .. } = &mut self.parts;
        let accept = |chunk: &[u8]| {
            if let Some(transcript) = transcript {
                transcript.add(chunk);
            }
            if self.reading {
                stream.push(chunk, &mut on_frame);
            }
        };
        tokio::select! {
            () = read(&mut self.stdout, accept), if has_room || self.exit.is_some() => {
                if self.stdout.is_none() && self.reading {
                    stream.finish(on_frame);
                }
            }
            () = read(&mut self.stderr, |chunk| self.stderr_tail.push(chunk)) => {}
            exit = self.control.finished(), if self.exit.is_none() => self.exit = Some(exit),
        }
    }

    /// Passes on what is waiting for the CLI's input and for the transcript.
    pub async fn flush(&mut self, outgoing: &mut Outgoing) {
        let bytes = std::mem::take(&mut outgoing.bytes);
        let refused = !bytes.is_empty() && self.stdin.as_ref().is_some_and(|stdin| stdin.try_send(bytes).is_err());
        if refused || outgoing.closed {
            self.stdin = None;
        }
        if let Some(transcript) = &mut self.parts.transcript
            && let Err(error) = transcript.write().await
        {
            self.parts.transcript = None;
            self.reader().warn(&format!("the transcript is incomplete: {error}"));
        }
    }

    /// The end of what the CLI wrote to stderr. It can be taken once.
    pub fn take_stderr(&mut self) -> String {
        std::mem::replace(&mut self.stderr_tail, Capture::new(0, Overflow::Tail)).finish().into_text()
    }

    /// How the process ended, if we `cut` it short or did not. A stop of ours without a cut does not count.
    pub fn circumstances<'a>(&self, cut: Option<Cut>, stderr: &'a str) -> Circumstances<'a> {
        let own_end = self.exit.filter(|exit| matches!(exit.reason, Reason::Exited | Reason::Signaled));
        let ending = match (cut, own_end.map(|exit| exit.status)) {
            // Too many calls are too many, even if the CLI was done before we had read them.
            (Some(cut @ Cut::ToolCalls(_)), _) | (Some(cut), None) => Ending::Cut(cut.failure()),
            (_, Some(status)) => status.code.map_or_else(
                || {
                    Ending::Signaled(
                        status.signal.map_or_else(|| "an unknown cause".to_owned(), |signal| signal.to_string()),
                    )
                },
                Ending::Exited,
            ),
            (None, None) => Ending::Irrelevant,
        };
        Circumstances { ending, stderr, expects_json: self.parts.expects_json }
    }

    pub fn summarize(&mut self, cut: Option<Cut>, stderr: &str) -> Summary {
        let circumstances = self.circumstances(cut, stderr);
        self.reader().take_summary(&circumstances)
    }

    /// Waits until the tree is gone, and then removes what was made for it.
    pub async fn close(mut self) -> Exit {
        let mut exit = self.control.finished().await;
        exit.cleanup.confirmed &= std::mem::take(&mut self.parts.folders).close().await;
        exit
    }
}

/// A driver that panicked, or was dropped half way, must not leave the CLI running.
impl Drop for RunningCli {
    fn drop(&mut self) {
        self.control.stop(Reason::Stopped);
    }
}

/// Reads once, and drops the pipe at its end. After that, never returns.
async fn read(pipe: &mut Option<(Output, Redactor)>, mut consume: impl FnMut(&[u8])) {
    let Some((output, redactor)) = pipe else { return std::future::pending().await };
    if output.read_with(|chunk| consume(&redactor.push(chunk))).await.is_none() {
        consume(&redactor.finish());
        *pipe = None;
    }
}

/// The CLI may write much before it reads, so writing has a task of its own.
fn start_writer(mut stdin: Input) -> mpsc::Sender<Vec<u8>> {
    let (sender, mut writes) = mpsc::channel::<Vec<u8>>(MAX_WAITING_WRITES);
    tokio::spawn(async move {
        while let Some(bytes) = writes.recv().await
            && stdin.write_all(&bytes).await
        {}
    });
    sender
}
