//! The options that every kind of run takes. `lib/` has checked them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use napi::Env;
use napi_derive::napi;

use super::exit::Containment;
use super::sandbox::NativeSandboxOptions;
use crate::binding::cancel::{Cancellation, token_for};
use crate::binding::promise::Failure;
use crate::process::{self, AfterExit, Caller, Environment, Settings};
use crate::sandbox::{Confinement, Policy};

#[napi(string_enum = "lowercase")]
#[derive(Clone, Copy)]
pub enum CgroupMode {
    Off,
    Auto,
    Required,
}

#[napi(object, object_to_js = false)]
pub struct NativeProcessOptions {
    pub cwd: Option<String>,
    /// `NAME=value` entries, each ended by a NUL. One string crosses much faster than an object.
    pub env: String,
    pub timeout_ms: Option<f64>,
    pub idle_timeout_ms: Option<f64>,
    pub max_memory_bytes: Option<f64>,
    pub max_processes: Option<f64>,
    pub kill_grace_ms: Option<f64>,
    pub drain_ms: Option<f64>,
    pub containment: Option<Containment>,
    pub cgroup: Option<CgroupMode>,
    pub sandbox: Option<NativeSandboxOptions>,
}

impl NativeProcessOptions {
    /// Trees started with the result end with `cancellation`, and when this environment is torn down.
    pub fn into_settings(self, env: &Env, cancellation: Option<&Cancellation>) -> Result<Settings, Failure> {
        if self.sandbox.is_some() {
            process::require_unix("option `sandbox`")?;
        }
        Ok(Settings {
            cwd: directory_at_call(self.cwd),
            env: Environment::from_block(self.env.into_bytes()),
            caller: Some(Arc::new(Caller::now())),
            timeout: duration(self.timeout_ms),
            idle_timeout: duration(self.idle_timeout_ms),
            quota: process::Quota::new(
                self.max_memory_bytes.map(|max| count(max) as u64),
                self.max_processes.map(count),
            ),
            kill_grace: duration(self.kill_grace_ms).unwrap_or(Settings::DEFAULT_KILL_GRACE),
            after_exit: AfterExit::Drain(duration(self.drain_ms).unwrap_or(Settings::DEFAULT_DRAIN)),
            containment: self.containment.map(|containment| match containment {
                Containment::Subreaper => process::Containment::Subreaper,
                Containment::ProcessGroup => process::Containment::ProcessGroup,
                Containment::Job => process::Containment::Job,
            }),
            cgroup: match self.cgroup {
                None | Some(CgroupMode::Off) => process::CgroupMode::Off,
                Some(CgroupMode::Auto) => process::CgroupMode::Auto,
                Some(CgroupMode::Required) => process::CgroupMode::Required,
            },
            sandbox: self.sandbox.map(Policy::try_from).transpose()?.map(|policy| Confinement::Own(policy.into())),
            cancel: token_for(env, cancellation)?,
            ..Settings::default()
        })
    }
}

/// The start happens on another thread, perhaps after a `process.chdir`. A host whose own directory cannot be
/// reached by its path can still hand it down.
fn directory_at_call(cwd: Option<String>) -> Option<PathBuf> {
    let cwd = cwd.map(PathBuf::from);
    if cwd.as_ref().is_some_and(|cwd| cwd.is_absolute()) {
        return cwd;
    }
    match (std::env::current_dir().ok().filter(|own| crate::os::check_executable(own).is_ok()), cwd) {
        (Some(own), Some(cwd)) => Some(own.join(cwd)),
        (own, cwd) => own.or(cwd),
    }
}

/// `Infinity` is no limit.
pub fn duration(milliseconds: Option<f64>) -> Option<Duration> {
    Duration::try_from_secs_f64(milliseconds? / 1000.0).ok()
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
pub fn count(number: f64) -> usize {
    number as usize
}
