//! Starts a command: its pipes, its containment, and the second tries that some failures deserve.

use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::cgroup::{self, Leaf};
use super::plumbing::Plumbing;
use super::program::{Program, c_string};
use super::supervisor::Supervisor;
use super::sys::SpawnError;
use super::tree::{Launch, LaunchError, Tree};
use super::{CgroupMode, Command, Containment, Control, Input, Output, StartError};

/// A file that was just written is busy while a child that another thread forked still holds it open.
const BUSY_LIMIT: Duration = Duration::from_secs(1);
const BUSY_POLL: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub struct Process {
    pub control: Control,
    pub stdin: Option<Input>,
    pub stdout: Option<Output>,
    pub stderr: Option<Output>,
}

/// Returns once the command has been executed. Must be polled within `runtime()`.
pub async fn start(mut command: Command) -> Result<Process, StartError> {
    let started = Instant::now();
    let program = Program::resolve(&command)?;
    let mut plumbing = Plumbing::new(std::mem::take(&mut command.stdio));
    let launched = launch(program, &command, &mut plumbing).await?;
    let (stdin, outputs) = plumbing.into_hosts_ends();

    let (control, requests) = Control::new(launched.0.pid(), started);
    let shared = Arc::clone(&control.shared);
    let stdin = stdin.map(|pipe| Input::new(pipe, &shared));
    let [stdout, stderr] = outputs.map(|pipe| pipe.map(|pipe| Output::new(pipe, &shared)));
    let watches = stdout.iter().chain(&stderr).map(Output::watch).collect();
    tokio::spawn(Supervisor::new(launched, command.settings, shared, watches).supervise(requests));
    Ok(Process { control, stdin, stdout, stderr })
}

async fn launch(
    mut program: Program,
    command: &Command,
    plumbing: &mut Plumbing,
) -> Result<(Tree, Containment, Option<Leaf>), StartError> {
    let settings = &command.settings;
    let cwd = settings.cwd.as_ref().map(|cwd| c_string(cwd.as_os_str(), || "cwd".to_owned())).transpose()?;
    let folders: Vec<_> = settings.folders.iter().filter_map(|hold| hold.0.upgrade()).collect();
    let held: Vec<_> = folders.iter().map(AsFd::as_fd).collect();
    let mut containment = settings.containment.unwrap_or(Containment::Subreaper);
    let mut leaf = match settings.cgroup {
        CgroupMode::Off => None,
        CgroupMode::Auto => Leaf::create().ok(),
        CgroupMode::Required => Some(Leaf::create()?),
    };
    let busy_until = Instant::now() + BUSY_LIMIT;

    loop {
        let launch = Launch { program: &program, settings, cwd: cwd.as_deref(), held: &held, leaf: leaf.as_ref() };
        match Tree::launch(containment, &launch, plumbing).await {
            Ok(tree) => return Ok((tree, containment, leaf)),
            Err(LaunchError::NoKeeper(_)) if settings.containment.is_none() => containment = Containment::ProcessGroup,
            Err(LaunchError::NoKeeper(why)) => return Err(StartError::NoKeeper { why }),
            Err(LaunchError::Pipes(source)) => return Err(StartError::System { action: "make pipes", source }),
            Err(LaunchError::Spawn(error)) => match error {
                SpawnError::Cgroup(_) if settings.cgroup == CgroupMode::Auto => leaf = None,
                SpawnError::Cgroup(error) => return Err(cgroup::unavailable("the new one cannot be joined", error)),
                SpawnError::Fork(source) => return Err(StartError::System { action: "start a process", source }),
                SpawnError::Cwd(source) => {
                    return Err(StartError::BadCwd { path: settings.cwd.clone().unwrap_or_default(), source });
                }
                SpawnError::Exec(error) => match error.raw_os_error() {
                    Some(libc::ETXTBSY) if Instant::now() < busy_until => sleep(BUSY_POLL).await,
                    Some(libc::ENOEXEC) if program.fall_back_to_shell(settings) => {}
                    _ => return Err(program.explain(error, command)),
                },
            },
        }
    }
}
