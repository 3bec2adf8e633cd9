//! Who is in a job. The system adds a process for each console, which is nobody's command and is never counted.

use std::path::PathBuf;
use std::sync::{LazyLock, Weak};

use crate::os::windows::sys::{self, Job, Listed, Process};

/// For a reader on another thread.
pub(in crate::process) struct Whereabouts(pub(super) Weak<Job>);

impl Whereabouts {
    /// The search may end once it has found `enough`.
    pub fn members(&mut self, enough: usize) -> Vec<Listed> {
        let Some(job) = self.0.upgrade() else { return Vec::new() };
        living(&job).filter_map(|it| Some(Listed { pid: it.pid(), started: it.started()? })).take(enough).collect()
    }
}

/// Nothing outruns the termination of a job, so its members need not be held still for it.
pub(in crate::process) fn suspend_groups(_: &[Listed]) {}

pub(super) fn living(job: &Job) -> impl Iterator<Item = Process> {
    let members = job.pids().unwrap_or_default().into_iter().filter_map(|pid| job.member(pid));
    members.filter(|member| !member.has_ended() && !is_console(member))
}

/// A member that has ended since the listing does not pass, since it may have started another.
pub(super) fn only_consoles_are_left(job: &Job) -> bool {
    job.pids().is_ok_and(|pids| pids.into_iter().all(|pid| job.member(pid).is_some_and(|member| is_console(&member))))
}

fn is_console(process: &Process) -> bool {
    static CONSOLE: LazyLock<PathBuf> = LazyLock::new(|| sys::system_folder().unwrap_or_default().join("conhost.exe"));
    process.image().is_some_and(|image| image.as_os_str().eq_ignore_ascii_case(&*CONSOLE))
}
