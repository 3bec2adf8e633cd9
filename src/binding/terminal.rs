//! `openTerminal`, and a job's terminal.

use std::num::NonZeroU16;
use std::time::Duration;

use napi::Env;
use napi::bindgen_prelude::{Buffer, ObjectFinalize, Uint8ArraySlice};
use napi_derive::napi;

use super::cancel::{Cancellation, token_for};
use super::process::exit::{Exit, number};
use super::process::options::{NativeProcessOptions, count, duration};
use super::promise::{self, Promise, Result, guarded};
use crate::os::TerminalSize;
use crate::process::{Caller, Command, Reason};
use crate::terminal::{self, Terminal, View};

/// After a read of this much, more is likely on its way, and is worth collecting for so long. Waking JavaScript for
/// each of a terminal's small pieces would take the processor from the command.
const FLOOD_BYTES: usize = 2048;
const FLOOD_PAUSE: Duration = Duration::from_millis(1);

#[napi(object, object_to_js = false)]
#[derive(Clone, Copy)]
pub struct NativeSize {
    pub columns: u16,
    pub rows: u16,
}

impl From<NativeSize> for TerminalSize {
    fn from(NativeSize { columns, rows }: NativeSize) -> Self {
        let [columns, rows] = [columns, rows].map(|length| NonZeroU16::new(length).unwrap_or(NonZeroU16::MIN));
        Self { columns, rows }
    }
}

#[napi(object, object_from_js = false)]
pub struct NativeView {
    /// What has scrolled off the screen, which continues it.
    pub scrolled: String,
    /// The byte offset at which `scrolled` ends.
    pub next: f64,
    /// Some was lost before `scrolled`.
    pub has_gap: bool,
    pub screen: String,
    pub version: f64,
    pub ended: bool,
}

/// `chosen` are the names of the variables that the caller has set or removed on purpose.
#[napi]
pub fn open_terminal(
    env: &Env,
    command: String,
    args: Vec<String>,
    options: NativeProcessOptions,
    size: NativeSize,
    chosen: Vec<String>,
    cancellation: Option<&Cancellation>,
) -> Result<Promise<NativeTerminal>> {
    let mut command = Command::new(command, args, options.into_settings(env, cancellation)?);
    terminal::introduce(&mut command.settings.env, &chosen);
    let work = async move { Ok(Terminal::open(command, size.into()).await?.into()) };
    if Caller::IS_PASSED_ON { promise::spawn(env, work) } else { promise::spawn(env, promise::begin_here(work)?) }
}

#[napi(custom_finalize)]
pub struct NativeTerminal {
    terminal: Terminal,
    declared_bytes: i64,
}

impl ObjectFinalize for NativeTerminal {
    fn finalize(self, env: Env) -> napi::Result<()> {
        let _ = env.adjust_external_memory(-self.declared_bytes);
        Ok(())
    }
}

impl From<Terminal> for NativeTerminal {
    fn from(terminal: Terminal) -> Self {
        Self { terminal, declared_bytes: 0 }
    }
}

#[napi]
impl NativeTerminal {
    #[napi(getter)]
    pub fn pid(&self) -> i32 {
        self.terminal.control().pid()
    }

    /// Types what fits, and gives its length.
    #[napi]
    pub fn write_now(&self, bytes: Uint8ArraySlice) -> f64 {
        number(self.terminal.write_now(&bytes) as u64)
    }

    #[napi]
    pub fn write(&self, env: &Env, bytes: Uint8ArraySlice) -> Result<Promise<()>> {
        let (terminal, bytes) = (self.terminal.clone(), bytes.to_vec());
        promise::spawn(env, async move { Ok(terminal.write(&bytes).await?) })
    }

    #[napi]
    pub fn resize(&self, size: NativeSize) -> Result<()> {
        guarded(|| {
            self.terminal.resize(size.into());
            Ok(())
        })
    }

    #[napi]
    pub fn screen(&self) -> Result<String> {
        guarded(|| Ok(self.terminal.screen()))
    }

    /// First waits up to `wait_ms` for a version other than `seen`. No version is 0.
    #[napi]
    pub fn view(
        &self,
        env: &Env,
        since: f64,
        seen: f64,
        wait_ms: f64,
        cancellation: Option<&Cancellation>,
    ) -> Result<Promise<NativeView>> {
        let (terminal, cancel) = (self.terminal.clone(), token_for(env, cancellation)?);
        promise::spawn(env, async move {
            let wait = duration(Some(wait_ms)).unwrap_or(Duration::MAX);
            cancel.run_until_cancelled(tokio::time::timeout(wait, terminal.changed(count(seen) as u64))).await;
            let View { scrolled, screen, version, ended } = terminal.view(count(since) as u64).await;
            Ok(NativeView {
                scrolled: String::from_utf8_lossy(&scrolled.bytes).into_owned(),
                next: number(scrolled.next),
                has_gap: scrolled.dropped_bytes > 0,
                screen,
                version: number(version),
                ended,
            })
        })
    }

    /// It is true at first.
    #[napi]
    pub fn set_has_reader(&self, has_reader: bool) {
        self.terminal.set_has_reader(has_reader);
    }

    /// The raw output that is waiting, which is empty at the end. `last_bytes` is the length of the read before.
    #[napi]
    pub fn read(&self, env: &Env, last_bytes: u32) -> Result<Promise<Buffer>> {
        let terminal = self.terminal.clone();
        promise::wait_here(env, async move {
            if last_bytes as usize >= FLOOD_BYTES {
                tokio::time::sleep(FLOOD_PAUSE).await;
            }
            Ok(terminal.read().await.into())
        })
    }

    /// Tells the garbage collector how much this small object holds.
    #[napi]
    pub fn declare_size(&mut self, env: &Env) {
        let bytes = self.terminal.size_in_bytes().try_into().unwrap_or(0);
        let _ = env.adjust_external_memory(bytes - std::mem::replace(&mut self.declared_bytes, bytes));
    }

    #[napi]
    pub fn stop(&self) {
        self.terminal.control().stop(Reason::Stopped);
    }

    #[napi]
    pub fn finished(&self, env: &Env) -> Result<Promise<Exit>> {
        let terminal = self.terminal.clone();
        promise::spawn(env, async move { Ok(terminal.finished().await.into()) })
    }
}
