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
    job.members().0.into_iter().filter(|member| !member.has_ended() && !is_console(member))
}

pub(super) fn only_consoles_are_left(job: &Job) -> bool {
    let (members, are_all) = job.members();
    are_all && members.iter().all(is_console)
}

fn is_console(process: &Process) -> bool {
    static CONSOLE: LazyLock<PathBuf> = LazyLock::new(|| sys::system_folder().unwrap_or_default().join("conhost.exe"));
    process.image().is_some_and(|image| image.as_os_str().eq_ignore_ascii_case(&*CONSOLE))
}
