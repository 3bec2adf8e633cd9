//! How a run ended, as JavaScript sees it.

use std::time::Duration;

use napi_derive::napi;
use serde::Serialize;

use super::sandbox::SandboxReport;
use crate::process;

/// The first cause of a run's end.
#[napi(string_enum = "lowercase")]
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ExitReason {
    Exited,
    Signaled,
    Timeout,
    Idle,
    Aborted,
    Stopped,
    Overflow,
    Memory,
    Processes,
}

/// What holds a process tree together.
#[napi(string_enum = "kebab-case")]
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Containment {
    Subreaper,
    ProcessGroup,
    Job,
}

/// How a run ended. By the time you have this, its process tree is gone.
#[napi(object, use_nullable = true, object_from_js = false)]
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Exit {
    /// The command exited by itself, with code 0.
    pub ok: bool,
    /// The first cause: a command that exits with 0 when a timeout stops it has still timed out.
    pub reason: ExitReason,
    /// Null if a signal ended the command, or its end was not seen.
    pub exit_code: Option<u32>,
    /// The signal that ended the command, such as `'SIGKILL'`.
    pub signal: Option<String>,
    /// The command's process id.
    pub pid: i32,
    /// From the start until the tree was gone.
    pub duration_ms: f64,
    pub resources: Resources,
    pub cleanup: Cleanup,
    /// Null without the option `sandbox`.
    pub sandbox: Option<SandboxReport>,
}

/// What the tree's processes used. Under `'process-group'`, orphans are not counted.
#[napi(object, object_from_js = false)]
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Resources {
    pub user_ms: f64,
    pub system_ms: f64,
    /// The peak of the largest single process. Under `'process-group'` on Linux it is at least the host's own.
    pub max_rss_bytes: f64,
}

/// How the tree was ended.
#[napi(object, object_from_js = false)]
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cleanup {
    pub containment: Containment,
    /// The tree ran in a cgroup of its own.
    pub cgroup: bool,
    /// It is certain that no process of the tree is left.
    pub confirmed: bool,
    /// How many processes, besides the command, were still alive and had to be ended.
    pub killed: u32,
}

impl From<process::Reason> for ExitReason {
    fn from(reason: process::Reason) -> Self {
        match reason {
            process::Reason::Exited => Self::Exited,
            process::Reason::Signaled => Self::Signaled,
            process::Reason::Timeout => Self::Timeout,
            process::Reason::Idle => Self::Idle,
            process::Reason::Aborted => Self::Aborted,
            process::Reason::Stopped => Self::Stopped,
            process::Reason::Overflow => Self::Overflow,
            process::Reason::Memory => Self::Memory,
            process::Reason::Processes => Self::Processes,
        }
    }
}

impl From<process::Exit> for Exit {
    fn from(exit: process::Exit) -> Self {
        let process::Resources { user, system, max_rss_bytes } = exit.resources;
        let process::Cleanup { containment, cgroup, confirmed, killed, .. } = exit.cleanup;
        let containment = match containment {
            process::Containment::Subreaper => Containment::Subreaper,
            process::Containment::ProcessGroup => Containment::ProcessGroup,
            process::Containment::Job => Containment::Job,
        };
        Self {
            ok: exit.ok(),
            reason: exit.reason.into(),
            exit_code: exit.status.unsigned_code(),
            signal: exit.status.signal.map(|signal| signal.to_string()),
            pid: exit.pid,
            duration_ms: milliseconds(exit.duration),
            resources: Resources {
                user_ms: milliseconds(user),
                system_ms: milliseconds(system),
                max_rss_bytes: number(max_rss_bytes),
            },
            cleanup: Cleanup { containment, cgroup, confirmed, killed },
            sandbox: exit.sandbox.map(Into::into),
        }
    }
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

#[expect(clippy::cast_precision_loss, reason = "a count of bytes or events stays below 2^53")]
pub fn number(count: u64) -> f64 {
    count as f64
}
