//! Picks a command's containment, and makes the second tries that some failures deserve.

use std::io::ErrorKind;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Tree;
use super::cgroup::{self, Leaf};
use super::group::Group;
use crate::os::unix::sys::SpawnError;
use crate::os::{Descriptor, errno};
use crate::process::program::Program;
use crate::process::{CgroupMode, Command, Containment, Settings, StartError};
use crate::sandbox::{Entry, SandboxError};

const BUSY_POLL: Duration = Duration::from_millis(5);

/// What a tree is started from. If that succeeds, the tree also takes the cgroup that it was offered.
pub(super) struct Launch<'a> {
    pub program: &'a Program,
    pub settings: &'a Settings,
    pub stdio: &'a [&'a Descriptor],
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only a keeper follows a plan"))]
    pub sandbox: Option<&'a Entry>,
    /// Kept open, out of the command's reach, until the tree is gone.
    pub held: &'a [&'a Descriptor],
}

pub(super) enum LaunchError {
    Spawn(SpawnError),
    /// The keeper cannot run on this system, for this reason.
    NoKeeper(String),
    #[cfg(target_os = "linux")]
    Sandbox(SandboxError),
}

impl From<SpawnError> for LaunchError {
    fn from(error: SpawnError) -> Self {
        Self::Spawn(error)
    }
}

/// Returns once the command has been executed. `stdio` are its descriptors, from 0.
pub async fn launch(
    mut program: Program,
    command: &Command,
    stdio: Vec<Descriptor>,
    sandbox: Option<&Entry>,
) -> Result<Box<dyn Tree>, StartError> {
    let settings = &command.settings;
    let folders: Vec<_> = settings.folders.iter().filter_map(|hold| hold.0.upgrade()).collect();
    let (stdio, held): (Vec<_>, Vec<_>) = (stdio.iter().collect(), folders.iter().map(AsRef::as_ref).collect());
    let mut containment = settings.containment.unwrap_or(Containment::Subreaper);
    let needs_keeper = sandbox.is_some() && cfg!(target_os = "linux");
    if needs_keeper && containment == Containment::ProcessGroup {
        let cause = "On Linux a sandbox needs the keeper, which containment 'process-group' turns off.";
        return Err(SandboxError::Unavailable(cause.to_owned()).into());
    }
    let mut leaf = match settings.cgroup {
        CgroupMode::Off => None,
        CgroupMode::Auto => Leaf::create().ok(),
        CgroupMode::Required => Some(Leaf::create()?),
    };
    let busy_until = Instant::now() + settings.busy_limit;
    loop {
        let launch = Launch { program: &program, settings, stdio: &stdio, sandbox, held: &held };
        let launched = match containment {
            #[cfg(target_os = "linux")]
            Containment::Subreaper => super::keeper::KeeperTree::launch(&launch, &mut leaf).await,
            #[cfg(not(target_os = "linux"))]
            Containment::Subreaper => Err(LaunchError::NoKeeper("it needs Linux".to_owned())),
            Containment::ProcessGroup => Group::launch(&launch, &mut leaf).await,
            Containment::Job => return Err(StartError::NoJobs),
        };
        match launched {
            Ok(tree) => return Ok(tree),
            Err(LaunchError::NoKeeper(_)) if settings.containment.is_none() && !needs_keeper => {
                containment = Containment::ProcessGroup;
            }
            Err(LaunchError::NoKeeper(why)) => return Err(StartError::NoKeeper { why }),
            #[cfg(target_os = "linux")]
            Err(LaunchError::Sandbox(error)) => return Err(error.into()),
            Err(LaunchError::Spawn(error)) => match error {
                SpawnError::Cgroup(_) if settings.cgroup == CgroupMode::Auto => leaf = None,
                SpawnError::Cgroup(error) => return Err(cgroup::unavailable("the new one cannot be joined", error)),
                SpawnError::Fork(source) => return Err(StartError::System { action: "start a process", source }),
                SpawnError::Caller(source) => return Err(StartError::UserChanged { source }),
                SpawnError::Account(source) => return Err(StartError::BadAccount { source }),
                SpawnError::Cwd(source) => {
                    return Err(StartError::BadCwd { path: settings.cwd.clone().unwrap_or_default(), source });
                }
                SpawnError::Exec(error) => match (error.kind(), error.raw_os_error()) {
                    (ErrorKind::ExecutableFileBusy, _) if Instant::now() < busy_until => sleep(BUSY_POLL).await,
                    (_, Some(errno::ENOEXEC)) if program.fall_back_to_shell(settings) => {}
                    (ErrorKind::NotFound | ErrorKind::PermissionDenied, _) if sandbox.is_some() => {
                        return Err(program.explain_in_sandbox(error, command));
                    }
                    _ => return Err(program.explain(error, command)),
                },
            },
        }
    }
}
