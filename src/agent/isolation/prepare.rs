//! Carries out the `isolation` option of an agent's run.

use std::path::{Path, PathBuf};

use super::files::create_private_folder;
use super::login::{self, Login};
use super::{
    Boundary, Conventions, IsolatedCli, Isolation, IsolationError, SetUp, WorkspaceLease, environment, preflight,
};
use crate::process::{Environment, Settings};

#[derive(Debug, Default)]
pub struct IsolationOptions {
    pub credential_file: Option<PathBuf>,
    pub protected_paths: Vec<PathBuf>,
    pub env: Environment,
    pub state_dir: Option<PathBuf>,
}

/// The run that is to be isolated.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub agent: &'static str,
    pub cli: &'static dyn IsolatedCli,
    /// Of every agent, since a run may read or plant no other's files either.
    pub all: &'a [&'static Conventions],
    pub binary: &'a Path,
    pub workspace: &'a Path,
    pub may_edit: bool,
    pub resumes: bool,
}

/// Replaces `settings.env`. The home goes into `made` as soon as it exists, so that it is closed after an error too.
pub async fn prepare(
    options: &IsolationOptions,
    subject: Subject<'_>,
    settings: &mut Settings,
    made: &mut Option<Isolation>,
) -> Result<Vec<WorkspaceLease>, IsolationError> {
    let Subject { cli, all, may_edit, .. } = subject;
    if subject.resumes && options.state_dir.is_none() {
        return Err(IsolationError::ResumeWithoutState);
    }
    let mut boundary = Boundary::new(subject.workspace, subject.binary, cli.program_folders(subject.binary)?)?;
    boundary.trusted_names.extend(all.iter().flat_map(|conventions| conventions.project_paths));
    let env = environment::allow_listed(&settings.env, &options.env, &boundary.workspace, all)?;
    let outer = Settings { env: std::mem::replace(&mut settings.env, env), ..settings.clone() };
    cli.check_programs(settings)?;
    for path in &options.protected_paths {
        boundary.hide("the protected path", path)?;
    }
    let login = Login::find(cli, options, &outer).await?;
    if let Some(source) = &login.source {
        boundary.hide("the credential file", source)?;
    }
    for home in all.iter().flat_map(|conventions| login::homes(conventions, &outer.env)) {
        boundary.hide_home(&home);
    }
    let conversations = options.state_dir.as_ref().map(|path| conversation_folder(path, subject.agent, &mut boundary));
    let conversations = conversations.transpose()?;

    let isolation = made.insert(Isolation::create(cli.conventions(), boundary, &outer.env)?);
    cli.set_up(isolation, SetUp { conversations: conversations.as_deref(), may_edit })?;
    isolation.redactor.add(all.iter().flat_map(|conventions| login::given_keys(conventions, &options.env)));
    if let Some(credential) = &login.credential {
        let folder = isolation.home.secret_folder().to_owned();
        isolation.stage(credential, &folder)?;
    }
    let leases = isolation.enter(settings)?;
    preflight::try_sandbox(cli, subject.binary, settings, isolation.redactor.clone()).await?;
    Ok(leases)
}

fn conversation_folder(state_dir: &Path, agent: &str, boundary: &mut Boundary) -> Result<PathBuf, IsolationError> {
    create_private_folder(state_dir)?;
    let folder = boundary.hide("stateDir", state_dir)?.join(agent);
    create_private_folder(&folder).map(|()| folder)
}
