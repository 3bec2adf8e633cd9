//! Tries whether the system lets a sandbox start.
//!
//! Where user namespaces are forbidden, both CLIs fail each command and then report that the turn was completed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;

use super::{IsolationError, OwnSandbox};
use crate::agent::options::{Access, AgentOptions};
use crate::events::Reader;
use crate::process::{Command, Reason, Settings, StartError, run};
use crate::stream::capture::{Capture, Overflow};
use crate::stream::redactor::Redactor;

const PROBE_LIMIT: Duration = Duration::from_secs(30);
const MAX_REASON_BYTES: usize = 1024;

/// For `bwrap`.
pub const NAMESPACES: [&str; 8] =
    ["--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--dev", "/dev"];
const DO_NOTHING: [&str; 3] = ["/bin/sh", "-c", ":"];

/// `settings` are the isolated CLI's.
pub async fn try_sandbox(
    cli: &dyn OwnSandbox,
    binary: &Path,
    settings: &Settings,
    redactor: Redactor,
) -> Result<(), IsolationError> {
    if !cfg!(target_os = "linux") {
        return Ok(());
    }
    let (program, args) = cli.sandbox_probe(binary, settings)?;
    probe(&program, &args, settings, redactor)
        .await?
        .map_or(Ok(()), |reason| Err(IsolationError::SandboxFailed(reason)))
}

/// Without isolation such a run goes on, since it may need no command.
pub async fn warn_of_dead_sandbox(
    options: &AgentOptions,
    binary: &Path,
    workspace: &Path,
    settings: &Settings,
    reader: &mut Reader,
) {
    /// Spares each later run a process.
    static LAST_WORKING: Mutex<Option<PathBuf>> = Mutex::new(None);
    if !cfg!(target_os = "linux") || options.access == Access::Full || options.isolation.is_some() {
        return;
    }
    let found = options.agent.bubblewrap(binary, workspace, settings);
    let Some(bwrap) = found.filter(|bwrap| LAST_WORKING.lock().as_ref() != Some(bwrap)) else { return };
    let outcome = probe(&bwrap, &NAMESPACES, settings, Redactor::default()).await;
    match outcome.unwrap_or_else(|error| Some(error.to_string())) {
        Some(reason) => reader.warn(&format!("commands will fail, because {}", IsolationError::SandboxFailed(reason))),
        None if settings.cancel.is_cancelled() => {}
        None => *LAST_WORKING.lock() = Some(bwrap),
    }
}

/// Why the sandbox does not start. A probe that the caller aborts passes, since the run ends as aborted anyway.
async fn probe(
    program: &Path,
    args: &[&str],
    settings: &Settings,
    mut redactor: Redactor,
) -> Result<Option<String>, StartError> {
    let settings = Settings { timeout: Some(PROBE_LIMIT), ..settings.clone() };
    let captures = [0, MAX_REASON_BYTES].map(|limit| Capture::new(limit, Overflow::Head));
    let ran = run(Command::new(program, args.iter().chain(&DO_NOTHING), settings), None, captures).await?;
    let said = String::from_utf8_lossy(&redactor.push(&ran.stderr.bytes)).trim().to_owned();
    let ending = match (ran.exit.reason, ran.exit.status.signal) {
        _ if ran.exit.ok() => return Ok(None),
        (Reason::Aborted, _) => return Ok(None),
        (Reason::Exited, _) if !said.is_empty() => return Ok(Some(said)),
        (Reason::Timeout, _) => format!("did not finish within {} s", PROBE_LIMIT.as_secs()),
        (_, Some(signal)) => format!("died of {signal}"),
        (_, None) => "failed".to_owned(),
    };
    Ok(Some(format!("{} {ending} {said}", program.display()).trim_end().to_owned()))
}
