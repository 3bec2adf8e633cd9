//! `openShell`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use napi::Env;
use napi_derive::napi;

use super::job::NativeJob;
use crate::binding::cancel::{Cancellation, token_for};
use crate::binding::process::exit::{ExitReason, milliseconds};
use crate::binding::process::live::NativeLiveOutput;
use crate::binding::process::options::{NativeProcessOptions, count, duration};
use crate::binding::process::sandbox::SandboxReport;
use crate::binding::promise::{self, Promise, Result};
use crate::binding::terminal::NativeSize;
use crate::binding::text::{Text, hand_over};
use crate::process::{Environment, Reason, as_called_now};
use crate::shell::{JobOptions, Limits, Options, Outcome, Shell, State};

#[napi(object, object_to_js = false)]
pub struct NativeShellOptions {
    pub program: String,
    pub root: String,
    pub max_jobs: f64,
    pub tmp: String,
    pub private_tmp: bool,
}

/// Where a line runs that neither uses nor changes the shell's directory.
#[napi(object, object_to_js = false)]
pub struct NativeAside {
    pub cwd: String,
    /// Added to the shell's variables.
    pub env: String,
}

/// How a line ended, and what it wrote until then.
#[napi(object, use_nullable = true, object_from_js = false)]
pub struct ShellResult {
    /// The line exited by itself, with code 0.
    pub ok: bool,
    /// The first cause. `'skipped'`: the line was not run, because its directory is gone.
    #[napi(ts_type = "ExitReason | 'skipped'")]
    pub reason: napi::Either<ExitReason, &'static str>,
    pub exit_code: Option<i32>,
    /// The signal that ended the line's shell, such as `'SIGKILL'`.
    pub signal: Option<String>,
    pub duration_ms: f64,
    /// Past `maxOutputBytes`, its start and end around a marker.
    #[napi(ts_type = "string")]
    pub stdout: Text,
    /// Past `maxOutputBytes`, its start and end around a marker.
    #[napi(ts_type = "string")]
    pub stderr: Text,
    /// Where the next line will start.
    pub cwd: String,
    /// A file for each stream that was cut, with that stream from its start. Closing the shell deletes them.
    pub spill_paths: Vec<String>,
    /// Sentences to pass on to the model: output was cut or came too late, state was not kept, the directory was gone,
    /// a process may have escaped.
    pub notices: Vec<String>,
    /// With the hosts that any line or job was refused while this line ran. Null without the option `sandbox`, and for a
    /// line that was skipped.
    pub sandbox: Option<SandboxReport>,
}

#[napi]
pub struct NativeShell {
    shell: Arc<Shell>,
}

#[napi]
pub fn open_shell(env: &Env, shell: NativeShellOptions, options: NativeProcessOptions) -> Result<Promise<NativeShell>> {
    let options = Options {
        program: shell.program.into(),
        root: shell.root.into(),
        max_jobs: count(shell.max_jobs),
        tmp: shell.tmp.into(),
        private_tmp: shell.private_tmp,
        settings: options.into_settings(env, None)?,
    };
    promise::spawn(env, async { Ok(NativeShell { shell: Arc::new(Shell::open(options).await?) }) })
}

#[napi]
impl NativeShell {
    #[napi(getter)]
    pub fn cwd(&self) -> String {
        text(&self.shell.cwd())
    }

    #[napi]
    #[allow(clippy::too_many_arguments, reason = "napi takes a reference to a class only as an argument")]
    pub fn exec(
        &self,
        env: &Env,
        line: String,
        timeout_ms: f64,
        max_output_bytes: f64,
        cancellation: Option<&Cancellation>,
        aside: Option<NativeAside>,
        merge_output: Option<bool>,
        live_output: Option<&NativeLiveOutput>,
    ) -> Result<Promise<ShellResult>> {
        let limits = Limits {
            timeout: duration(Some(timeout_ms)).unwrap_or(Duration::MAX),
            max_output_bytes: count(max_output_bytes),
            cancel: token_for(env, cancellation)?,
            merge_output: merge_output == Some(true),
            live: live_output.map(|native| native.output.clone()),
        };
        let (shell, state) = (Arc::clone(&self.shell), self.state_for(aside));
        let running = as_called_now(async move {
            let outcome = match state {
                Some(state) => shell.exec_aside(line, state, &limits).await?,
                None => shell.exec(line, &limits).await?,
            };
            Ok(ShellResult::new(outcome, &shell.cwd()))
        });
        promise::spawn(env, running)
    }

    #[napi]
    pub fn start(
        &self,
        env: &Env,
        line: String,
        aside: Option<NativeAside>,
        terminal: Option<NativeSize>,
        timeout_ms: Option<f64>,
        cancellation: Option<&Cancellation>,
    ) -> Result<Promise<NativeJob>> {
        let options = JobOptions {
            terminal: terminal.map(Into::into),
            timeout: duration(timeout_ms),
            cancel: token_for(env, cancellation)?,
        };
        let (shell, state) = (Arc::clone(&self.shell), self.state_for(aside));
        promise::spawn(env, as_called_now(async move { Ok(shell.start(line, state, options).await?.into()) }))
    }

    #[napi]
    pub fn close(&self, env: &Env) -> Result<Promise<()>> {
        let shell = Arc::clone(&self.shell);
        promise::when_done(env, async move { shell.close().await })
    }

    fn state_for(&self, aside: Option<NativeAside>) -> Option<State> {
        let NativeAside { cwd, env } = aside?;
        Some(self.shell.state_with(cwd.as_ref(), &Environment::from_block(env.into_bytes())))
    }
}

impl ShellResult {
    fn new(outcome: Outcome, cwd: &Path) -> Self {
        Self {
            ok: outcome.reason == Some(Reason::Exited) && outcome.status.code == Some(0),
            reason: outcome.reason.map_or(napi::Either::B("skipped"), |reason| napi::Either::A(reason.into())),
            exit_code: outcome.status.code,
            signal: outcome.status.signal.map(|signal| signal.to_string()),
            duration_ms: milliseconds(outcome.duration),
            cwd: text(cwd),
            spill_paths: outcome.spill_paths().map(|path| text(path)).collect(),
            notices: outcome.notices.iter().map(ToString::to_string).collect(),
            sandbox: outcome.sandbox.map(Into::into),
            stdout: hand_over(outcome.stdout),
            stderr: hand_over(outcome.stderr),
        }
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
