//! Tries whether the system lets a sandbox start.
//!
//! Where user namespaces are forbidden, both CLIs fail each command and then report that the turn was completed.

use std::time::Duration;

use super::{CODEX_PROFILE, IsolationError, Redactor, Subject};
use crate::events::Agent;
use crate::process::{Command, Reason, Settings, find_program, run};
use crate::stream::capture::{Capture, Overflow};

const TRIAL_LIMIT: Duration = Duration::from_secs(30);
const MAX_REASON_BYTES: usize = 1024;

const NAMESPACES: [&str; 8] =
    ["--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--dev", "/dev"];
const DO_NOTHING: [&str; 3] = ["/bin/sh", "-c", ":"];

/// `settings` are the isolated CLI's. A trial that is cut short proves nothing, and passes.
pub async fn try_sandbox(
    subject: Subject<'_>,
    settings: &Settings,
    mut redactor: Redactor,
) -> Result<(), IsolationError> {
    let (program, args) = match (subject.agent, find_program("bwrap", settings)) {
        _ if !cfg!(target_os = "linux") => return Ok(()),
        (Agent::Claude, bwrap) => (bwrap?, [&NAMESPACES[..], &["--proc", "/proc"]].concat()),
        // Codex can do without a /proc of its own.
        (Agent::Codex, Ok(bwrap)) => (bwrap, NAMESPACES.to_vec()),
        // It brings a bubblewrap too, but asking Codex takes ten times as long.
        (Agent::Codex, Err(_)) => (subject.binary.into(), vec!["sandbox", "-P", CODEX_PROFILE]),
    };
    let settings = Settings { timeout: Some(TRIAL_LIMIT), ..settings.clone() };
    let captures = [0, MAX_REASON_BYTES].map(|limit| Capture::new(limit, Overflow::Head));
    let ran = run(Command::new(program, args.into_iter().chain(DO_NOTHING), settings), None, captures).await?;
    if ran.exit.ok() || ran.exit.reason != Reason::Exited {
        return Ok(());
    }
    let reason = String::from_utf8_lossy(&redactor.push(&ran.stderr.bytes)).trim().to_owned();
    Err(IsolationError::SandboxFailed(reason))
}
