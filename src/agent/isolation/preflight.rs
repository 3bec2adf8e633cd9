//! Tries whether the system lets a sandbox start.
//!
//! Where user namespaces are forbidden, both CLIs fail each command and then report that the turn was completed.

use std::path::Path;
use std::time::Duration;

use super::{IsolatedCli, IsolationError, Redactor};
use crate::process::{Command, Reason, Settings, run};
use crate::stream::capture::{Capture, Overflow};

const PROBE_LIMIT: Duration = Duration::from_secs(30);
const MAX_REASON_BYTES: usize = 1024;

/// For `bwrap`.
pub const NAMESPACES: [&str; 8] =
    ["--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--dev", "/dev"];
const DO_NOTHING: [&str; 3] = ["/bin/sh", "-c", ":"];

/// `settings` are the isolated CLI's. A probe that is cut short proves nothing, and passes.
pub async fn try_sandbox(
    cli: &dyn IsolatedCli,
    binary: &Path,
    settings: &Settings,
    mut redactor: Redactor,
) -> Result<(), IsolationError> {
    if !cfg!(target_os = "linux") {
        return Ok(());
    }
    let (program, args) = cli.sandbox_probe(binary, settings)?;
    let settings = Settings { timeout: Some(PROBE_LIMIT), ..settings.clone() };
    let captures = [0, MAX_REASON_BYTES].map(|limit| Capture::new(limit, Overflow::Head));
    let ran = run(Command::new(program, args.into_iter().chain(DO_NOTHING), settings), None, captures).await?;
    if ran.exit.ok() || ran.exit.reason != Reason::Exited {
        return Ok(());
    }
    let reason = String::from_utf8_lossy(&redactor.push(&ran.stderr.bytes)).trim().to_owned();
    Err(IsolationError::SandboxFailed(reason))
}
