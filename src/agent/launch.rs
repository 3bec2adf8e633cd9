//! Turns options into a running CLI, and the means to talk to it.

use std::path::{Path, PathBuf};

use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use super::adapter::{Plan, Planning};
use super::cli::{RunParts, RunningCli};
use super::dialogue::Dialogue;
use super::error::AgentError;
use super::gate::Gate;
use super::isolation::{self, Contents, Subject};
use super::limits::{Limits, MAX_WIND_DOWN};
use super::options::{Access, AgentOptions, Mode};
use super::prompt::TurnRequest;
use super::questions::{Answer, Asker};
use super::registry::ADAPTERS;
use super::run_folders::RunFolders;
use super::tools::McpServer;
use super::transcript::Transcript;
use crate::events::StreamReader;
use crate::os;
use crate::process::{self, Command, Settings, StartError, Stdio};

/// The protocol's handshake is already waiting in the dialogue.
pub struct Launch {
    pub cli: RunningCli,
    pub dialogue: Dialogue,
    /// For the driver to pass on to the dialogue.
    pub answers: UnboundedReceiver<Answer>,
    pub limits: Limits,
    /// The conversation's id, for a CLI that does not name it before its first turn.
    pub session_id: Option<String>,
}

/// Without an `only_turn`, the CLI is started for a session.
pub async fn launch(
    mut options: AgentOptions,
    mut settings: Settings,
    only_turn: Option<&TurnRequest>,
    Asker { questions, answers }: Asker,
) -> Result<Launch, AgentError> {
    let named_directories = options.directories.clone();
    resolve_directories(&mut options)?;
    let limits = Limits {
        timeout: settings.timeout.take(),
        idle_timeout: settings.idle_timeout.take(),
        max_tool_calls: options.max_tool_calls,
        budget: options.budget,
        wind_down: settings.kill_grace.min(MAX_WIND_DOWN),
    };
    let cwd = settings.cwd.clone().unwrap_or_else(|| PathBuf::from("."));
    let workspace = os::real_folder(&cwd).map_err(|source| StartError::BadCwd { path: cwd, source })?;
    let abort = settings.cancel.clone();
    let mut folders = RunFolders::default();
    let (plan, process, transcript) =
        match start(&mut options, settings, only_turn, &workspace, &named_directories, &mut folders).await {
            Ok(started) => started,
            Err(error) => {
                folders.close(None).await;
                return Err(error);
            }
        };
    let boundary = folders.isolation.as_ref().map(|isolation| isolation.boundary.clone());
    let stream = StreamReader::new(plan.reader, options.max_line_bytes);
    let mut redactor = folders.redactor();
    redactor.add(options.mcp_servers.values().flat_map(McpServer::secrets));
    let expects_json = options.output_schema.is_some();
    let parts = RunParts { stream, transcript, folders, redactor, abort, expects_json };
    let gate = Gate { boundary, ..Gate::new(&options, &workspace) };
    let dialogue = Dialogue::new(plan.protocol, gate, questions, options.asks_caller);
    Ok(Launch { cli: RunningCli::new(process, parts), dialogue, answers, limits, session_id: plan.session_id })
}

fn resolve_directories(options: &mut AgentOptions) -> Result<(), AgentError> {
    if options.is_isolated_by_cli() && !options.directories.is_empty() {
        let message = "option `directories` cannot be used with `isolation` alone, whose boundary has one workspace: add `sandbox`";
        return Err(AgentError::Unsupported(message.to_owned()));
    }
    for path in &mut options.directories {
        let failed = |source| AgentError::File { action: "use, in `directories`,", path: path.clone(), source };
        *path = os::real_folder(path).map_err(failed)?;
    }
    Ok(())
}

async fn start(
    options: &mut AgentOptions,
    mut settings: Settings,
    only_turn: Option<&TurnRequest>,
    workspace: &Path,
    named_directories: &[PathBuf],
    folders: &mut RunFolders,
) -> Result<(Plan, process::Process, Option<Transcript>), AgentError> {
    // A probe that was killed for a limit would be taken for a broken sandbox.
    let quota = settings.quota.take();
    let mut binary = PathBuf::from(options.binary.as_deref().unwrap_or(options.agent.name()));
    if let Some(isolation) = &options.isolation {
        process::require_unix("option `isolation`")?;
        // Isolation changes PATH.
        binary = workspace.join(process::find_program(&binary, &settings)?);
        if !binary.exists() {
            return Err(StartError::NotFound { program: binary, searched: false }.into());
        }
        // A further agent must not change which variables and paths the runs of another may use.
        let guarded =
            ADAPTERS.iter().filter(|it| it.name() == options.agent.name() || it.isolated().own_sandbox().is_some());
        let subject = Subject {
            agent: options.agent.name(),
            cli: options.agent.isolated(),
            all: &guarded.map(|adapter| adapter.isolated().conventions()).collect::<Vec<_>>(),
            model: options.model.as_deref(),
            binary: &binary,
            workspace,
            may_edit: options.access != Access::Read,
            resumes: options.resume.is_some(),
            is_session: only_turn.is_none(),
            args: &options.args,
        };
        if let Some(enclosure) = &isolation.enclosure {
            let contents = Contents {
                options: enclosure,
                directories: &options.directories,
                named_directories,
                resume: options.resume.as_deref(),
                forks: options.fork,
                has_functions: !options.functions.is_empty(),
                transcript: options.transcript_path.as_deref(),
                mcp_servers: &mut options.mcp_servers,
            };
            Box::pin(isolation::enclose(isolation, subject, contents, &mut settings, &mut folders.enclosure)).await?;
        } else {
            folders.leases = isolation::prepare(isolation, subject, &mut settings, &mut folders.isolation).await?;
        }
    }
    let options = &*options;
    let mode = if only_turn.is_some() { Mode::SingleRun } else { Mode::Session };
    let mut plan =
        options.agent.plan(Planning { options, mode, only_turn, workspace, settings: &mut settings, folders })?;
    workspace.clone_into(&mut plan.reader.tally.folder);
    plan.protocol.prepare(&mut plan.reader).await?;
    folders.warnings().for_each(|warning| plan.reader.warn(warning));
    isolation::warn_of_dead_sandbox(options, &binary, workspace, &settings, &mut plan.reader).await;
    let transcript = match &options.transcript_path {
        Some(path) => Some(Transcript::open(path, plan.reader.private_prefixes()).await?),
        None => None,
    };
    // From here on the driver answers an abort, since the CLI first has to say what it has spent.
    settings.cancel = CancellationToken::new();
    settings.quota = quota;
    // A link to the CLI may lie in a folder that the sandbox hides.
    let real = options.enclosure().and_then(|_| binary.canonicalize().ok());
    let mut command = Command::new(real.as_ref().unwrap_or(&binary), &plan.args, settings);
    command.argv0 = real.map(|_| binary.into());
    command.stdio[0] = Stdio::Pipe;
    Ok((plan, process::start(command).await?, transcript))
}
