//! A running CLI's three pipes, all pumped at once. Its output is framed and read straight from the pipe.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::input::InputQueue;
use super::limits::Cut;
use super::protocol::Outgoing;
use super::run_folders::RunFolders;
use super::transcript::Transcript;
use crate::events::{Circumstances, Ending, Failure, FailureKind, FrameKind, Reader, StreamReader, Summary};
use crate::process::{Control, Excess, Exit, Output, Process, Reason};
use crate::stream::capture::{Capture, Overflow};
use crate::stream::redactor::Redactor;

const STDERR_TAIL_BYTES: usize = 64 * 1024;
/// Frames are read for this long, and then other runs have their turn. One read can hold 100,000 lines.
const TURN: Duration = Duration::from_millis(1);
/// The clock is looked at after each such piece.
const PIECE_BYTES: usize = 4096;

/// What a run brings to its CLI's process.
pub struct RunParts {
    pub stream: StreamReader,
    pub transcript: Option<Transcript>,
    pub folders: RunFolders,
    pub redactor: Redactor,
    pub abort: CancellationToken,
    /// An output schema was given.
    pub expects_json: bool,
}

pub struct RunningCli {
    control: Control,
    stdin: Option<InputQueue>,
    stdout: Option<(Output, Redactor)>,
    stderr: Option<(Output, Redactor)>,
    stderr_tail: Capture,
    /// The last read of stdout, and how much of it the reader has had.
    unparsed: (Vec<u8>, usize),
    worked: Duration,
    reading: bool,
    exit: Option<Exit>,
    parts: RunParts,
}

impl RunningCli {
    pub fn new(process: Process, mut parts: RunParts) -> Self {
        // The CLI has started, so an earlier transcript may go.
        parts.transcript.iter_mut().for_each(|transcript| transcript.add(&[]));
        let Process { control, stdin, stdout, stderr, .. } = process;
        let stderr_tail = Capture::new(STDERR_TAIL_BYTES, Overflow::Tail);
        let stdin = stdin.map(InputQueue::start);
        let [stdout, stderr] = [stdout, stderr].map(|pipe| pipe.zip(Some(parts.redactor.clone())));
        Self {
            control,
            stdin,
            stdout,
            stderr,
            stderr_tail,
            unparsed: (Vec::new(), 0),
            worked: Duration::ZERO,
            reading: true,
            exit: None,
            parts,
        }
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
        self.exit.is_some() && self.stdout.is_none() && self.stderr.is_none() && self.unparsed.0.is_empty()
    }

    /// Further output goes to the transcript alone.
    pub fn stop_reading(&mut self) {
        self.reading = false;
    }

    /// Waits until a pipe has something or the tree has ended. Cancel-safe, and not to be called once it is over.
    ///
    /// Unless the consumer `has_room`, stdout is left to fill up. What a tree leaves in it is always read.
    pub async fn listen(&mut self, has_room: bool, mut on_frame: impl FnMut(&mut Reader, FrameKind, &str)) {
        if self.worked >= TURN {
            tokio::task::yield_now().await;
            self.worked = Duration::ZERO;
        }
        let (is_gone, is_held_back) = (self.exit.is_some(), self.is_held_back());
        let (may_parse, is_parsed) = (has_room || is_gone, self.unparsed.0.is_empty());
        let transcript = &mut self.parts.transcript;
        tokio::select! {
            () = async {}, if may_parse && !is_parsed => {}
            () = read(&mut self.stdout, |chunk| self.unparsed.0.extend_from_slice(chunk)),
                if may_parse && is_parsed && (is_gone || !is_held_back) => {
                if let Some(transcript) = transcript {
                    transcript.add(&self.unparsed.0);
                }
            }
            Some(written) = async { Some(transcript.as_mut()?.catch_up().await) }, if is_held_back => self.note_transcript(written),
            () = read(&mut self.stderr, |chunk| self.stderr_tail.push(chunk)) => {}
            exit = self.control.finished(), if !is_gone => self.exit = Some(exit),
        }
        if may_parse {
            self.parse(&mut on_frame);
        }
    }

    fn parse(&mut self, on_frame: &mut impl FnMut(&mut Reader, FrameKind, &str)) {
        let ((bytes, parsed), began) = (&mut self.unparsed, Instant::now());
        let mut pieces = bytes[*parsed..].chunks(PIECE_BYTES);
        while self.reading
            && began.elapsed() < TURN
            && let Some(piece) = pieces.next()
        {
            self.parts.stream.push(piece, &mut *on_frame);
            *parsed += piece.len();
        }
        if *parsed == bytes.len() || !self.reading {
            self.unparsed = (Vec::new(), 0);
            if self.stdout.is_none() && self.reading {
                self.parts.stream.finish(on_frame);
            }
        }
        self.worked += began.elapsed();
    }

    /// The transcript's file is behind, so the CLI's silence is not its own.
    pub fn is_held_back(&self) -> bool {
        self.parts.transcript.as_ref().is_some_and(Transcript::is_behind)
    }

    pub async fn finish_transcript(&mut self) {
        if let Some(transcript) = self.parts.transcript.take() {
            self.note_transcript(transcript.finish().await);
        }
    }

    fn note_transcript(&mut self, written: Result<(), String>) {
        if let Err(cause) = written {
            self.parts.transcript = None;
            self.reader().warn(&format!("the transcript is incomplete: {cause}"));
        }
    }

    /// Passes on what is waiting for the CLI's input. One that does not read is sent no more.
    pub fn flush(&mut self, outgoing: &mut Outgoing) {
        let bytes = std::mem::take(&mut outgoing.bytes);
        let refused = !bytes.is_empty() && self.stdin.as_ref().is_some_and(|stdin| !stdin.push(bytes));
        if refused || outgoing.closed {
            self.stdin = None;
        }
    }

    /// The end of what the CLI wrote to stderr. It can be taken once.
    pub fn take_stderr(&mut self) -> String {
        std::mem::replace(&mut self.stderr_tail, Capture::new(0, Overflow::Tail)).finish().into_text()
    }

    /// How the process ended, if we `cut` it short or did not. A stop of ours without a cut does not count.
    pub fn circumstances<'a>(&self, cut: Option<Cut>, stderr: &'a str) -> Circumstances<'a> {
        let own_end = self.exit.as_ref().filter(|exit| matches!(exit.reason, Reason::Exited | Reason::Signaled));
        let excess = self.control.excess().filter(|excess| self.control.cause() == Some(excess.reason()));
        let ending = match (cut, own_end.map(|exit| exit.status)) {
            (Some(cut), status) if status.is_none() || cut.is_excess() => Ending::Cut(cut.failure()),
            (_, Some(status)) => status.unsigned_code().map(i64::from).map_or_else(
                || {
                    Ending::Signaled(
                        status.signal.map_or_else(|| "an unknown cause".to_owned(), |signal| signal.to_string()),
                    )
                },
                Ending::Exited,
            ),
            (_, None) => excess.map_or(Ending::Irrelevant, |excess| Ending::Cut(failure_for(excess))),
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
        let session_id = self.reader().session_id().map(String::from);
        exit.cleanup.confirmed &= std::mem::take(&mut self.parts.folders).close(session_id).await;
        exit
    }
}

/// A driver that panicked, or was dropped half way, must not leave the CLI running.
impl Drop for RunningCli {
    fn drop(&mut self) {
        self.control.stop(Reason::Stopped);
    }
}

fn failure_for(excess: Excess) -> Failure {
    let kind = match excess {
        Excess::Memory(_) => FailureKind::Memory,
        Excess::Processes(_) => FailureKind::Processes,
    };
    Failure::new(kind, format!("the CLI and its tools had {excess}"))
}

/// Reads once, and drops the pipe at its end. After that, never returns.
async fn read(pipe: &mut Option<(Output, Redactor)>, mut consume: impl FnMut(&[u8])) {
    let Some((output, redactor)) = pipe else { return std::future::pending().await };
    if output.read_with(|chunk| consume(&redactor.push(chunk))).await.is_none() {
        consume(&redactor.finish());
        *pipe = None;
    }
}
