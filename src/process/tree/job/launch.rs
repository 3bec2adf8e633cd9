//! Starts a command in a job of its own.

use std::future::{Ready, ready};
use std::sync::Arc;

use super::invocation::Invocation;
use super::{FIRST_POLL, JobTree};
use crate::os::windows::sys::{self, Job, JobLimits, Spawn};
use crate::os::{self, Descriptor};
use crate::process::program::Program;
use crate::process::tree::Tree;
use crate::process::{CgroupMode, Command, Containment, Quota, StartError, require_unix};
use crate::sandbox::Entry;

/// For consoles that outlast their last process by a moment.
const SPARE_PROCESSES: usize = 8;

/// Returns once the command has been created. `stdio` are its descriptors, from 0.
pub fn launch(
    program: Program,
    command: &Command,
    stdio: Vec<Descriptor>,
    _: Option<&Entry>,
) -> Ready<Result<Box<dyn Tree>, StartError>> {
    ready(start(&program, command, &stdio))
}

fn start(program: &Program, command: &Command, stdio: &[Descriptor]) -> Result<Box<dyn Tree>, StartError> {
    let settings = &command.settings;
    match settings.containment {
        Some(Containment::Subreaper) => require_unix("containment 'subreaper'")?,
        Some(Containment::ProcessGroup) => require_unix("containment 'process-group'")?,
        Some(Containment::Job) | None => {}
    }
    if settings.cgroup == CgroupMode::Required {
        require_unix("cgroup 'required'")?;
    }
    let bad_cwd = |source| StartError::BadCwd { path: settings.cwd.clone().unwrap_or_default(), source };
    // The folder keeps the name that it was given, unless that has the prefix which `cmd.exe` cannot take.
    let cwd = settings.cwd.as_deref().map(|given| {
        let real = os::real_folder(given)?;
        if given.as_os_str().as_encoded_bytes().starts_with(br"\\?\") { Ok(real) } else { std::path::absolute(given) }
    });
    let cwd = cwd.transpose().map_err(bad_cwd)?;
    let Invocation { file, line } = Invocation::of(program, command, cwd.as_deref())?;
    let limits = settings.quota.as_deref().map(limits_for).unwrap_or_default();
    let job = Job::create(limits).map_err(StartError::system("make a job object"))?;
    let spawn = Spawn { file: &file, line: &line, env: &settings.env, cwd: cwd.as_deref(), stdio, job: Some(&job) };
    let process = sys::spawn(&spawn).map_err(|source| match source.kind() {
        // The system takes no working folder of more than 258 characters.
        std::io::ErrorKind::NotADirectory => bad_cwd(source),
        _ => program.explain(source, command),
    })?;
    Ok(Box::new(JobTree {
        job: Arc::new(job),
        command: process,
        stop_signal: settings.stop_signal,
        quota: settings.quota.clone(),
        held: settings.folders.iter().filter_map(|hold| hold.0.upgrade()).collect(),
        ended_by: None,
        killed: None,
        announced_exit: false,
        unanswered_orders: 0,
        poll_interval: FIRST_POLL,
    }))
}

/// The system also counts consoles, of which each process may have one. The quota's own samples keep the exact number.
fn limits_for(quota: &Quota) -> JobLimits {
    let processes = quota.max_processes.map(|max| max.saturating_mul(2).saturating_add(SPARE_PROCESSES));
    JobLimits { memory_bytes: quota.max_memory_bytes, processes }
}
