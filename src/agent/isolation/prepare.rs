//! Carries out the `isolation` option of an agent's run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::files::create_private_folder;
use super::user_files::private_places;
use super::{
    Boundary, Conventions, EnclosureOptions, IsolatedCli, Isolation, IsolationError, Keychain, Login, LoginSearch,
    SetUp, Variables, WorkspaceLease, environment, preflight,
};
use crate::process::{Environment, Settings};

#[derive(Debug, Default)]
pub struct IsolationOptions {
    pub credential_file: Option<PathBuf>,
    pub protected_paths: Vec<PathBuf>,
    pub env: Environment,
    pub state_dir: Option<PathBuf>,
    /// With the option `sandbox`, whose boundary takes the place of the CLI's own.
    pub enclosure: Option<EnclosureOptions>,
}

/// The run that is to be isolated.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub agent: &'static str,
    pub cli: &'static dyn IsolatedCli,
    /// Of this agent and of each with a sandbox of its own, since a run may read or plant none of their files either.
    pub all: &'a [&'static Conventions],
    pub binary: &'a Path,
    pub model: Option<&'a str>,
    pub workspace: &'a Path,
    pub may_edit: bool,
    pub resumes: bool,
    pub is_session: bool,
    pub args: &'a [String],
}

/// Replaces `settings.env`. The home goes into `made` as soon as it exists, so that it is closed after an error too.
pub async fn prepare(
    options: &IsolationOptions,
    subject: Subject<'_>,
    settings: &mut Settings,
    made: &mut Option<Isolation>,
) -> Result<Vec<WorkspaceLease>, IsolationError> {
    let Subject { cli, all, may_edit, args, workspace, is_session, .. } = subject;
    if subject.resumes && options.state_dir.is_none() {
        return Err(IsolationError::ResumeWithoutState);
    }
    let conventions = cli.conventions();
    let cli =
        cli.own_sandbox().ok_or_else(|| IsolationError::SandboxMissing("this agent needs `sandbox`".to_owned()))?;
    let mut boundary = Boundary::new(subject.workspace, subject.binary, cli.program_folders(subject.binary)?)?;
    boundary.trusted_names.extend(all.iter().flat_map(|conventions| conventions.project_paths));
    let env = environment::allow_listed(&settings.env, &options.env, &boundary.workspace, all)?;
    let outer = Settings { env: std::mem::replace(&mut settings.env, env), ..settings.clone() };
    cli.check_programs(settings)?;
    for path in &options.protected_paths {
        boundary.hide("the protected path", path)?;
    }
    let keychain = Keychain::of_system(&outer);
    let search = LoginSearch { options, env: &outer.env, args, workspace, is_session, keychain: keychain.as_ref() };
    let login = cli.find_login(search).await?;
    for source in &login.secret.sources {
        boundary.hide("the credential file", source)?;
    }
    for home in private_places(all, &outer.env) {
        boundary.hide_home(&home);
    }
    let conversations = options.state_dir.as_ref().map(|path| conversation_folder(path, subject.agent, &mut boundary));
    let conversations = conversations.transpose()?;

    let isolation = made.insert(Isolation::create(conventions, boundary, &outer.env)?);
    let variables =
        cli.set_up(isolation, SetUp { conversations: conversations.as_deref(), may_edit, login: &login })?;
    for (name, value) in variables.iter() {
        if settings.env.get(name).is_none() {
            settings.env.append(name, value);
        }
    }
    for (name, credential) in &login.secret.files {
        credential.stage(&isolation.home.secret(name))?;
    }
    guard_keys(isolation, &login, &Variables::of(&options.env), all);
    let leases = isolation.enter(settings)?;
    preflight::try_sandbox(cli, subject.binary, settings, isolation.redactor.clone()).await?;
    Ok(leases)
}

/// Has every key redacted. That hides from the caller that a tool has read one, so a key that tools can read is named.
fn guard_keys(isolation: &mut Isolation, login: &Login, given: &Variables, all: &[&Conventions]) {
    let known = all.iter().flat_map(|cli| cli.key_variables).copied();
    let names: BTreeSet<&str> = known.chain(login.secret.exposed.iter().map(String::as_str)).collect();
    isolation.redactor.add(login.secret.values.iter().cloned());
    for key in names.into_iter().filter_map(|name| given.get(name)) {
        isolation.redactor.add([key.value.clone()]);
        isolation.warnings.push(format!(
            "tools can read isolation.env.{}, and so can the model, even where hostrun shows [redacted]: \
             to hide a key, give it in env or in isolation.credentialFile",
            key.name
        ));
    }
}

fn conversation_folder(state_dir: &Path, agent: &str, boundary: &mut Boundary) -> Result<PathBuf, IsolationError> {
    create_private_folder(state_dir)?;
    let folder = boundary.hide("stateDir", state_dir)?.join(agent);
    create_private_folder(&folder).map(|()| folder)
}
