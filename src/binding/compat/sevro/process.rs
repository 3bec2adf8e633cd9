//! As `run`, but with a limit for each stream, and tied to a state folder.

use napi::Env;
use napi::bindgen_prelude::Buffer;
use napi_derive::napi;

use super::state::SevroState;
use crate::binding::cancel::Cancellation;
use crate::binding::process::exit::Exit;
use crate::binding::process::options::NativeProcessOptions;
use crate::binding::promise::{self, Promise, Result, blocking};
use crate::os;
use crate::process::{self, Command, Signal, Status};
use crate::stream::capture::{Capture, Overflow};
use crate::stream::redactor::Redactor;

#[napi(object, object_to_js = false)]
pub struct SevroCommand {
    pub program: String,
    pub args: Vec<String>,
    pub input: Option<String>,
    pub max_stdout_bytes: u32,
    pub max_stderr_bytes: u32,
    /// Past its limit, stderr keeps its tail instead of stopping the run.
    pub stderr_is_incidental: bool,
}

#[napi(object, object_from_js = false)]
pub struct SevroRan {
    pub exit: Exit,
    /// As a shell reports it.
    pub code: u32,
    /// All that its containment could hold is gone.
    pub cleaned: bool,
    pub stdout: Buffer,
    pub stderr: Buffer,
}

#[napi]
pub fn sevro_run(
    env: &Env,
    command: SevroCommand,
    options: NativeProcessOptions,
    state: Option<&SevroState>,
    cancellation: Option<&Cancellation>,
) -> Result<Promise<SevroRan>> {
    let (state, mut settings) = (state.cloned(), options.into_settings(env, cancellation)?);
    let stderr_overflow = if command.stderr_is_incidental { Overflow::Tail } else { Overflow::Kill };
    let captures = [
        Capture::new(command.max_stdout_bytes as usize, Overflow::Kill),
        Capture::new(command.max_stderr_bytes as usize, stderr_overflow),
    ];
    promise::spawn(env, async move {
        // Held for one process, not for the request: a placeholder that outlived a turn would change the fingerprint.
        // Taking a lease and dropping it both wait for the other runs in the workspace.
        let (leases, mut redactor, settings) = match state {
            Some(state) => {
                blocking(move || state.with(|it| Ok((it.enter(&mut settings)?, it.redactor.clone(), settings))))
                    .await??
            }
            None => (Vec::new(), Redactor::default(), settings),
        };
        let input = command.input.map(String::into_bytes);
        let ran = process::run(Command::new(command.program, command.args, settings), input, captures).await;
        if !leases.is_empty() {
            os::clean_up(move || drop(leases)).await;
        }
        let ran = ran?;
        let [stdout, stderr] =
            [ran.stdout, ran.stderr].map(|stream| [&*redactor.push(&stream.bytes), &redactor.finish()].concat().into());
        let (code, cleaned) = (shell_code(ran.exit.status), ran.exit.cleanup.is_thorough());
        Ok(SevroRan { exit: ran.exit.into(), code, cleaned, stdout, stderr })
    })
}

/// An end that nobody saw was by SIGKILL.
fn shell_code(status: Status) -> u32 {
    status.unsigned_code().unwrap_or_else(|| 128 + status.signal.unwrap_or(Signal::KILL).number().cast_unsigned())
}
