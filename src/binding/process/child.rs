//! `spawn`: a started tree, and its pipes. No promise here keeps the event loop alive unless it says so.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use napi::Env;
use napi::bindgen_prelude::{Buffer, Either, Uint8ArraySlice};
use napi_derive::napi;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::exit::{Exit, ExitReason};
use super::folder::NativeFolder;
use super::options::NativeProcessOptions;
use crate::binding::cancel::Cancellation;
use crate::binding::promise::{self, Failure, Promise, Result, guarded};
use crate::error::Coded;
use crate::os;
use crate::process::{
    self, Account, Command, Control, Duplex, Input, Output, Process, Reason, Signal, StartError, Stdio,
};

/// The event loop waits for a start, so a busy file gets only the moment that a child of our own may hold it for.
const BUSY_LIMIT: Duration = Duration::from_millis(20);

#[napi(string_enum = "lowercase")]
pub enum NativeStdio {
    Pipe,
    Ignore,
}

#[napi(object, object_to_js = false)]
pub struct NativeCommand {
    pub file: String,
    pub argv0: String,
    pub args: Vec<String>,
    /// A number is one of the host's descriptors.
    pub stdio: Vec<Either<NativeStdio, i32>>,
    pub merge_output: bool,
    pub verbatim_arguments: Option<bool>,
    pub stop_signal: i32,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
}

/// Why nothing started.
#[napi(object, object_from_js = false)]
pub struct NativeStartFailure {
    pub code: String,
    pub message: String,
    /// As Node numbers it, without the sign.
    pub errno: i32,
}

/// The command's own end, which can come before its tree's.
#[napi(object, use_nullable = true, object_from_js = false)]
pub struct NativeStatus {
    pub reason: ExitReason,
    pub exit_code: Option<u32>,
    pub signal: Option<String>,
}

/// Blocks until the command has been executed, since the caller needs its pid at once.
#[napi]
pub fn spawn(
    env: &Env,
    command: NativeCommand,
    options: NativeProcessOptions,
    cancellation: Option<&Cancellation>,
    folder: Option<&NativeFolder>,
) -> Result<Either<NativeChild, NativeStartFailure>> {
    guarded(|| {
        let mut settings = options.into_settings(env, cancellation)?;
        settings.folders.extend(folder.and_then(NativeFolder::hold));
        settings.busy_limit = BUSY_LIMIT;
        settings.stop_signal = Signal::numbered(command.stop_signal).unwrap_or(Signal::TERMINATE);
        settings.merge_output = command.merge_output;
        settings.verbatim = command.verbatim_arguments.unwrap_or_default();
        settings.account = command.uid.or(command.gid).map(|_| Account { uid: command.uid, gid: command.gid });
        Ok(match start(command, settings) {
            Ok(process) => Either::A(process.into()),
            Err(error) => Either::B(NativeStartFailure {
                code: error.code().to_owned(),
                message: error.to_string(),
                errno: os::node_errno(error.errno()),
            }),
        })
    })
}

fn start(command: NativeCommand, settings: process::Settings) -> std::result::Result<Process, StartError> {
    let stdio = command.stdio.into_iter().map(|entry| match entry {
        Either::A(NativeStdio::Pipe) => Ok(Stdio::Pipe),
        Either::A(NativeStdio::Ignore) => Ok(Stdio::Null),
        Either::B(fd) => {
            Stdio::inherit(fd).map_err(|source| StartError::System { action: "pass on a descriptor", source })
        }
    });
    let stdio = stdio.collect::<std::result::Result<_, _>>()?;
    let command =
        Command { argv0: Some(command.argv0.into()), stdio, ..Command::new(command.file, command.args, settings) };
    process::runtime()?.handle().block_on(process::start(command))
}

#[napi]
pub struct NativeChild {
    control: Control,
    /// By descriptor. One after stderr is in both.
    inputs: Pipes<Input>,
    outputs: Pipes<Reader>,
}

struct Reader {
    output: Output,
    caught_up: bool,
}

/// Pipes that can be closed while a read or write is waiting on them.
struct Pipes<End>(BTreeMap<usize, (Arc<Mutex<End>>, CancellationToken)>);

impl<End: Send + 'static> Pipes<End> {
    fn new(ends: impl Iterator<Item = (usize, End)>) -> Self {
        Self(ends.map(|(fd, end)| (fd, (Arc::new(Mutex::new(end)), CancellationToken::new()))).collect())
    }

    /// `None` if the pipe is closed first.
    fn with<T, Work: Future<Output = Option<T>>, Start: FnOnce(tokio::sync::OwnedMutexGuard<End>) -> Work>(
        &self,
        fd: u32,
        work: Start,
    ) -> impl Future<Output = Option<T>> + use<End, T, Work, Start> {
        let pipe = self.0.get(&(fd as usize)).cloned();
        async {
            let (end, closed) = pipe?;
            closed.run_until_cancelled_owned(async { work(end.lock_owned().await).await }).await?
        }
    }

    fn close(&mut self, fd: u32) -> Option<Arc<Mutex<End>>> {
        let (end, closed) = self.0.remove(&(fd as usize))?;
        closed.cancel();
        Some(end)
    }
}

impl From<Process> for NativeChild {
    fn from(Process { control, stdin, stdout, stderr, further }: Process) -> Self {
        let (inputs, outputs): (Vec<_>, Vec<_>) =
            further.into_iter().map(|Duplex { fd, input, output }| ((fd, input), (fd, output))).unzip();
        let standard = (1..).zip([stdout, stderr]).filter_map(|(fd, output)| Some((fd, output?)));
        let readers = standard.chain(outputs).map(|(fd, output)| (fd, Reader { output, caught_up: false }));
        Self { control, inputs: Pipes::new((0..).zip(stdin).chain(inputs)), outputs: Pipes::new(readers) }
    }
}

#[napi]
impl NativeChild {
    #[napi(getter)]
    pub fn pid(&self) -> i32 {
        self.control.pid()
    }

    /// The run has settled, and all that its containment could hold is gone.
    #[napi(getter)]
    pub fn cleaned(&self) -> bool {
        self.control.exit().is_some_and(|exit| exit.cleanup.is_thorough())
    }

    /// The next bytes of a descriptor, or null at its end. From the command's exit until `catchUp` it does not wait.
    #[napi]
    pub fn read(&self, env: &Env, fd: u32) -> Result<Promise<Option<Buffer>>> {
        let control = self.control.clone();
        let reading = self.outputs.with(fd, |mut reader| async move {
            let must_yield = !reader.caught_up;
            tokio::select! {
                biased;
                bytes = reader.output.read_with(<[u8]>::to_vec) => bytes,
                _ = control.exited(), if must_yield => Some(Vec::new()),
            }
        });
        promise::spawn_unref(env, async { Ok(reading.await.map(Buffer::from)) })
    }

    /// What is in the pipe now. After the command's exit, that is the rest of what the command wrote.
    #[napi]
    pub fn catch_up(&self, env: &Env, fd: u32) -> Result<Promise<Option<Buffer>>> {
        let reading = self.outputs.with(fd, |mut reader| async move {
            let mut bytes = Vec::new();
            reader.output.read_buffered(|chunk| bytes.extend_from_slice(chunk));
            reader.caught_up = true;
            Some(bytes)
        });
        promise::spawn_unref(env, async { Ok(reading.await.map(Buffer::from)) })
    }

    /// Resolves when the bytes are in the pipe, or with false if it is closed.
    #[napi]
    pub fn write(&self, env: &Env, fd: u32, bytes: Uint8ArraySlice) -> Result<Promise<bool>> {
        let bytes = bytes.to_vec();
        let writing = self.inputs.with(fd, |mut input| async move { Some(input.write_all(&bytes).await) });
        promise::spawn_unref(env, async { Ok(writing.await == Some(true)) })
    }

    #[napi]
    pub fn close_input(&mut self, fd: u32) {
        let two_way = self.inputs.close(fd).filter(|_| fd > 0);
        if let Some((input, runtime)) = two_way.zip(process::runtime().ok()) {
            // A write that has just been cancelled may still hold it.
            runtime.spawn(async move { input.lock().await.shut_down() });
        }
    }

    #[napi]
    pub fn close_output(&mut self, fd: u32) {
        self.outputs.close(fd);
    }

    #[napi]
    pub fn exited(&self, env: &Env) -> Result<Promise<NativeStatus>> {
        let control = self.control.clone();
        promise::spawn_unref(env, async move {
            let status = control.exited().await;
            let reason = control.cause().ok_or_else(|| Failure::internal("an exit has no cause"))?.into();
            Ok(NativeStatus {
                reason,
                exit_code: status.unsigned_code(),
                signal: status.signal.map(|signal| signal.to_string()),
            })
        })
    }

    #[napi]
    pub fn finished(&self, env: &Env) -> Result<Promise<Exit>> {
        let control = self.control.clone();
        promise::spawn_unref(env, async move { Ok(control.finished().await.into()) })
    }

    #[napi]
    pub fn signal(&self, signal: i32) {
        if let Some(signal) = Signal::numbered(signal) {
            self.control.signal(signal);
        }
    }

    #[napi]
    pub fn stop(&self) {
        self.control.stop(Reason::Stopped);
    }

    /// Keeps the event loop alive until it is done.
    #[napi]
    pub fn pause(&self, env: &Env) -> Result<Promise<()>> {
        guarded(|| Ok(process::require_unix("pause")?))?;
        promise::when_done(env, self.control.pause())
    }

    /// Keeps the event loop alive until it is done.
    #[napi]
    pub fn resume(&self, env: &Env) -> Result<Promise<()>> {
        promise::when_done(env, self.control.resume())
    }
}
