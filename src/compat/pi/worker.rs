//! A long-lived command that its caller drives by hand: lines go in, and output comes out as it is asked for.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::SharedBacklog;
use super::backlog::{Chunk, Source};
use super::pipes::Pipes;
use super::records::{Record, RecordReader};
use crate::events::DEFAULT_MAX_LINE_BYTES;
use crate::process::{
    self, AfterExit, CgroupMode, Command, Control, Exit, Input, Reason, Settings, Signal, StartError, Stdio,
};

/// What one read from a pipe brought.
#[derive(Debug, Default)]
pub struct Arrival {
    /// `None` if the read held only the beginning of a character, or was the end of the pipe.
    pub chunk: Option<Chunk>,
    pub records: Vec<Record>,
    pub session_id: Option<String>,
}

pub struct Worker {
    control: Control,
    input: tokio::sync::Mutex<Option<Input>>,
    pipes: tokio::sync::Mutex<Pipes>,
    backlog: SharedBacklog,
    records: Option<Mutex<RecordReader>>,
    told_to_end: AtomicBool,
    why_no_cgroup: Option<String>,
}

impl Worker {
    /// With `reads_records`, stdout is also read as Claude's frames.
    pub async fn start(
        program: &str,
        args: &[String],
        settings: Settings,
        backlog: SharedBacklog,
        reads_records: bool,
    ) -> Result<Self, StartError> {
        let start = |cgroup| {
            // Only the command is ever given time to end. What it leaves behind is killed at once.
            let (after_exit, kill_grace) = (AfterExit::Drain(Duration::ZERO), Duration::ZERO);
            let command = Command::new(program, args, Settings { kill_grace, after_exit, cgroup, ..settings.clone() });
            process::start(Command { stdio: vec![Stdio::Pipe, Stdio::Pipe, Stdio::Pipe], ..command })
        };
        // `Auto` would go without a cgroup and not say why.
        let (process, why_no_cgroup) = match settings.cgroup {
            CgroupMode::Auto => match start(CgroupMode::Required).await {
                Err(StartError::NoCgroup { why }) => (start(CgroupMode::Off).await?, Some(why)),
                started => (started?, None),
            },
            mode => (start(mode).await?, None),
        };
        Ok(Self {
            control: process.control,
            input: process.stdin.into(),
            pipes: Pipes::new(process.stdout, process.stderr).into(),
            backlog,
            records: reads_records.then(|| RecordReader::new(DEFAULT_MAX_LINE_BYTES).into()),
            told_to_end: AtomicBool::new(false),
            why_no_cgroup,
        })
    }

    pub fn control(&self) -> &Control {
        &self.control
    }

    pub fn why_no_cgroup(&self) -> Option<&str> {
        self.why_no_cgroup.as_deref()
    }

    /// Reads once from either pipe, and puts the text in the backlog. `None` when both pipes have ended.
    pub async fn read(&self) -> Option<Arrival> {
        let mut pipes = self.pipes.lock().await;
        let piece = pipes.read().await?;
        let mut arrival = Arrival::default();
        if !piece.text.is_empty() {
            let chunk = Chunk::now(piece.source, piece.text);
            self.backlog.put_when_there_is_room(chunk.clone()).await;
            arrival.chunk = Some(chunk);
        }
        if piece.source == Source::Stdout
            && let Some(mut reader) = self.records()
        {
            if let Some(chunk) = &arrival.chunk {
                reader.push(chunk.text.as_bytes(), &mut arrival.records);
            }
            if piece.is_last {
                reader.finish(&mut arrival.records);
            }
            arrival.session_id = reader.session_id().map(str::to_owned);
        }
        Some(arrival)
    }

    /// Writes all of `line`, however long that takes. False if the command no longer reads its stdin.
    pub async fn write(&self, line: &str) -> bool {
        match self.input.lock().await.as_mut() {
            Some(input) => input.write_all(line.as_bytes()).await,
            None => false,
        }
    }

    /// The reader of Claude's frames, if this worker has one.
    pub fn records(&self) -> Option<MutexGuard<'_, RecordReader>> {
        self.records.as_ref().map(|reader| reader.lock())
    }

    /// Sends SIGTERM to the command alone, so that it can end its children in its own way, and kills all after `grace`.
    pub async fn stop(&self, grace: Duration) {
        if !grace.is_zero() && self.control.cause().is_none() {
            self.told_to_end.store(true, Ordering::Relaxed);
            self.control.signal(Signal::TERMINATE);
            let exits = async {
                // A paused command cannot act on the signal.
                self.control.resume().await;
                self.control.exited().await;
            };
            let _ = tokio::time::timeout(grace, exits).await;
        }
        self.control.kill(Reason::Stopped);
    }

    /// Waits until the tree is gone. The reason is `Stopped` however the command answered [`Self::stop`].
    pub async fn finished(&self) -> Exit {
        let mut exit = self.control.finished().await;
        // An ended worker is kept for its status, and must not keep a descriptor.
        self.input.lock().await.take();
        if self.told_to_end.load(Ordering::Relaxed) {
            exit.reason = Reason::Stopped;
        }
        exit
    }
}
