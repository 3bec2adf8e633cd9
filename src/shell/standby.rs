//! Starts the next line's shell while this line runs, since starting one is most of what a short line costs.
//!
//! A line must behave the same. So a standby is used only where a new shell would start exactly as it did, it waits
//! in `/`, where it keeps no mount busy, and it gives a receipt, without which the line gets a new shell after all.

use std::ffi::{OsStr, OsString};
use std::io::{PipeReader, pipe};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::trees::Pass;
use super::{State, script};
use crate::process::{Environment, Privileges, Process, Reason, Settings, is_same_folder_for_all, unread_bytes};

/// It has the resource limits and the cgroup that the host had at its start, so it must not grow old.
const WAIT_LIMIT: Duration = Duration::from_secs(60);

/// All that a shell takes in as it starts, besides where it is.
#[derive(Debug, PartialEq, Eq)]
pub struct Conditions {
    env: Environment,
    privileges: Privileges,
}

/// Dropping it ends its shell.
#[derive(Debug)]
pub struct Standby {
    wanted: oneshot::Sender<()>,
    waiting: JoinHandle<Option<Ready>>,
}

#[derive(Debug)]
pub struct Ready {
    pub pass: Pass,
    pub process: Process,
    pub receipt: Receipt,
}

#[derive(Debug)]
pub struct Receipt(PipeReader);

/// Bash reads files as it starts, and a wrapper may do anything. On one core a standby would only delay the line.
pub fn suits(program: &OsStr) -> bool {
    std::fs::canonicalize(program).is_ok_and(|file| file.ends_with("dash"))
        && std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1)
}

impl Conditions {
    /// `None` if no shell can be started ahead for this state.
    pub fn of(state: &State) -> Option<Self> {
        let mut env = Environment::default();
        for (name, value) in state.env.iter() {
            match name.as_bytes() {
                // The dynamic linker would load other files, which a line may yet change.
                [b'L', b'D', b'_', ..] => return None,
                b"PWD" | b"OLDPWD" => {}
                _ => env.append(name, value),
            }
        }
        is_same_folder_for_all(&state.cwd).then_some(Self { env, privileges: Privileges::of_host()? })
    }
}

impl Standby {
    /// A failure is not reported: the line's own start meets it again.
    pub fn start(program: OsString, conditions: &Conditions, settings: Settings, pass: Pass) -> Self {
        let (env, (wanted, want)) = (conditions.env.clone(), oneshot::channel());
        let waiting = tokio::spawn(async move {
            let (receipt, theirs) = pipe().ok()?;
            let process = script::launch_standby(&program, env, theirs.into(), settings).await.ok()?;
            let is_wanted = tokio::select! {
                biased;
                _ = process.control.exited() => false,
                () = pass.closing() => false,
                wanted = timeout(WAIT_LIMIT, want) => matches!(wanted, Ok(Ok(()))),
            };
            if is_wanted {
                return Some(Ready { pass, process, receipt: Receipt(receipt) });
            }
            process.control.kill(Reason::Stopped);
            process.control.finished().await;
            None
        });
        Self { wanted, waiting }
    }

    pub async fn claim(self) -> Option<Ready> {
        self.wanted.send(()).ok()?;
        self.waiting.await.ok()?
    }
}

impl Receipt {
    /// For a shell that has exited.
    pub fn was_given(&self) -> bool {
        unread_bytes(self.0.as_fd()) > 0
    }
}
