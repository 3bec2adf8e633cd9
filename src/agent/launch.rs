//! Turns options into a running CLI, and the means to talk to it.

use std::path::{Path, PathBuf};

use serde_json::json;
use uuid::Uuid;

use super::belongings::Belongings;
use super::dialogue::Dialogue;
use super::error::AgentError;
use super::isolation::{Isolation, Subject, WorkspaceLease};
use super::limits::Limits;
use super::options::{Access, AgentOptions, Mode};
use super::permission::Gate;
use super::protocol::{AppServer, Claude, Exec, Protocol};
use super::transcript::Transcript;
use super::wire::{Fittings, Wire};
use super::{arguments, codex_rules};
use crate::events::{Agent, EventFilter, Reader, StreamReader};
use crate::process::{self, Command, PrivateFolder, Settings, StartError, Stdio};

/// A CLI that inherits these believes that it runs inside another Claude Code.
const NESTING_MARKERS: [&str; 2] = ["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"];

pub struct Launch {
    pub wire: Wire,
    pub dialogue: Dialogue,
    pub limits: Limits,
    /// The conversation's id, for a CLI that does not name it before its first turn.
    pub session_id: Option<String>,
}

/// All that differs between the agents and the modes.
struct Plan {
    args: Vec<String>,
    protocol: Box<dyn Protocol>,
    reader: Reader,
    session_id: Option<String>,
}

pub async fn launch(options: &AgentOptions, mut settings: Settings, mode: Mode) -> Result<Launch, AgentError> {
    let limits = Limits {
        timeout: settings.timeout.take(),
        idle_timeout: settings.idle_timeout.take(),
        max_tool_calls: options.max_tool_calls,
    };
    let cwd = settings.cwd.clone().unwrap_or_else(|| PathBuf::from("."));
    // The dot makes this fail for a file.
    let workspace = cwd.join(".").canonicalize().map_err(|source| StartError::BadCwd { path: cwd, source })?;
    let abort = settings.cancel.clone();
    let mut belongings = Belongings::default();
    let (plan, process, transcript) = match start(options, settings, mode, &workspace, &mut belongings).await {
        Ok(started) => started,
        Err(error) => {
            belongings.close().await;
            return Err(error);
        }
    };
    let boundary = belongings.isolation.as_ref().map(|isolation| isolation.boundary.clone());
    let stream = StreamReader::new(plan.reader, options.max_line_bytes);
    let fittings = Fittings { stream, transcript, belongings, abort, expects_json: options.output_schema.is_some() };
    let dialogue = Dialogue::new(plan.protocol, Gate { access: options.access, workspace, boundary });
    Ok(Launch { wire: Wire::new(process, fittings), dialogue, limits, session_id: plan.session_id })
}

async fn start(
    options: &AgentOptions,
    mut settings: Settings,
    mode: Mode,
    workspace: &Path,
    belongings: &mut Belongings,
) -> Result<(Plan, process::Process, Option<Transcript>), AgentError> {
    let mut binary = PathBuf::from(options.binary.as_deref().unwrap_or(options.agent.name()));
    if let Some(isolation) = &options.isolation {
        // Isolation changes PATH.
        binary = workspace.join(process::find_program(&binary, &settings)?);
        if !binary.exists() {
            return Err(StartError::NotFound { program: binary, searched: false }.into());
        }
        let (may_edit, resumes) = (options.access != Access::Read, options.resume.is_some());
        let subject = Subject { agent: options.agent, binary: &binary, workspace, may_edit, resumes };
        belongings.isolation = Some(Isolation::prepare(isolation, subject, &mut settings).await?);
    } else if (options.agent, options.access) == (Agent::Codex, Access::Edit) {
        belongings.lease = WorkspaceLease::take(workspace).ok();
    }
    let plan = match options.agent {
        Agent::Claude => plan_claude(options, mode, &mut settings, belongings.isolation.as_ref())?,
        Agent::Codex => plan_codex(options, mode, workspace, &mut settings, &mut belongings.scratch)?,
    };
    let transcript = match &options.transcript_path {
        Some(path) => Some(Transcript::open(path).await?),
        None => None,
    };
    let mut command = Command::new(binary, &plan.args, settings);
    command.stdio[0] = Stdio::Pipe;
    Ok((plan, process::start(command).await?, transcript))
}

fn plan_claude(
    options: &AgentOptions,
    mode: Mode,
    settings: &mut Settings,
    isolation: Option<&Isolation>,
) -> Result<Plan, AgentError> {
    for marker in NESTING_MARKERS {
        settings.env.remove(marker);
    }
    // The CLI then says when it has no work left, which a result alone does not tell.
    settings.env.set("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
    let session_id = options.resume.clone().or_else(|| (mode == Mode::Session).then(|| Uuid::new_v4().to_string()));
    Ok(Plan {
        args: arguments::claude::build(options, mode, session_id.as_deref(), isolation)?,
        protocol: Box::new(Claude::new(options.expand_prompt)),
        reader: Reader::new(Agent::Claude, EventFilter::NONE),
        session_id,
    })
}

fn plan_codex(
    options: &AgentOptions,
    mode: Mode,
    workspace: &Path,
    settings: &mut Settings,
    scratch: &mut Option<PrivateFolder>,
) -> Result<Plan, AgentError> {
    let schema = options.output_schema.as_ref().filter(|_| mode == Mode::SingleRun);
    let writes_tmp = options.access == Access::Edit && options.isolation.is_none();
    *scratch = (writes_tmp || schema.is_some()).then(|| make_scratch(settings)).transpose()?;
    let mut schema_path = None;
    if let Some(scratch) = scratch {
        if writes_tmp {
            // Codex's sandbox can write TMPDIR, which must therefore hold nobody else's files.
            settings.env.set("TMPDIR", scratch.path());
        }
        if let Some(schema) = schema {
            let path = scratch.path().join("output-schema.json");
            schema_path = Some(path.to_string_lossy().into_owned());
            std::fs::write(&path, schema.get()).map_err(|source| AgentError::File { action: "write", path, source })?;
        }
    }

    let cwd = &*workspace.to_string_lossy();
    let (args, protocol, reader): (_, Box<dyn Protocol>, _) = match mode {
        Mode::SingleRun => {
            let args = arguments::codex::exec(options, cwd, schema_path.as_deref())?;
            (args, Box::new(Exec), Reader::new(Agent::Codex, EventFilter::NONE))
        }
        Mode::Session => {
            let thread = json!({
                "cwd": cwd,
                "model": options.model,
                "sandbox": arguments::codex::sandbox(options),
                "approvalPolicy": if options.access == Access::Full { "never" } else { "on-request" },
                "approvalsReviewer": "user",
            });
            let protocol = AppServer::new(thread, options);
            let mut reader = Reader::of_app_server(EventFilter::NONE);
            if options.access != Access::Full
                && options.isolation.is_none()
                && let Some(warning) = codex_rules::warning(&settings.env, workspace)
            {
                reader.warn(&warning);
            }
            (arguments::codex::app_server(options)?, Box::new(protocol), reader)
        }
    };
    Ok(Plan { args, protocol, reader, session_id: None })
}

fn make_scratch(settings: &mut Settings) -> Result<PrivateFolder, StartError> {
    let given = settings.env.get("TMPDIR").map(PathBuf::from).filter(|parent| parent.is_dir());
    let scratch = PrivateFolder::create(given.unwrap_or_else(std::env::temp_dir), "hostrun-codex-")?;
    settings.folders.push(scratch.hold());
    Ok(scratch)
}
