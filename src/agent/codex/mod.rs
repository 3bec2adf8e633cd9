//! Codex: `codex exec` for a single run, and `codex app-server` for a session.

mod app_server;
mod approvals;
mod arguments;
mod bubblewrap;
mod conventions;
mod exec;
mod frames;
mod isolation;
mod login;
mod managed;
mod overrides;
mod profile;
mod promise;
pub mod rollout;
mod rules;

use std::path::{Path, PathBuf};

use serde_json::json;

pub use profile::{CodexProfile, Unlisted, install_roots};

use super::adapter::{Adapter, Plan, Planning, SavedForm};
use super::error::AgentError;
use super::isolation::{IsolatedCli, WorkspaceLease};
use super::options::{Access, Mode};
use crate::events::Reader;
use crate::process::{PrivateFolder, Settings, StartError};

pub struct Codex;

impl Adapter for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn plan(&self, mut run: Planning) -> Result<Plan, AgentError> {
        managed::check(promise::Promise::of(run.options))?;
        if run.options.access == Access::Edit && run.options.isolation.is_none() {
            run.folders.leases.extend(WorkspaceLease::take(run.workspace));
            // The sandbox can write TMPDIR, which must therefore hold nobody else's files.
            let folder = scratch(&mut run)?;
            run.settings.env.set("TMPDIR", folder);
        }
        match run.mode {
            Mode::SingleRun => plan_exec(run),
            Mode::Session => plan_app_server(run),
        }
    }

    fn bubblewrap(&self, binary: &Path, workspace: &Path, settings: &Settings) -> Option<PathBuf> {
        bubblewrap::find(binary, workspace, settings)
    }

    fn isolated(&self) -> &'static dyn IsolatedCli {
        &isolation::IsolatedCodex
    }

    fn output_command(&self) -> &'static str {
        "codex exec --json"
    }

    fn recognize(&self, line: &str) -> Option<SavedForm> {
        frames::recognize(line)
    }

    fn saved_reader(&self) -> Reader {
        Reader::new(self.name(), Box::new(frames::ExecFrames::default()))
    }
}

fn plan_exec(mut run: Planning) -> Result<Plan, AgentError> {
    let mut schema_path = None;
    if let Some(schema) = &run.options.output_schema {
        let path = scratch(&mut run)?.join("output-schema.json");
        schema_path = Some(path.to_string_lossy().into_owned());
        std::fs::write(&path, schema.get()).map_err(|source| AgentError::File { action: "write", path, source })?;
    }
    let args = arguments::exec(run.options, &run.workspace.to_string_lossy(), schema_path.as_deref())?;
    Ok(Plan {
        args,
        protocol: Box::new(exec::Exec::new(&run.settings.env, run.workspace)),
        reader: Codex.saved_reader(),
        session_id: None,
    })
}

fn plan_app_server(Planning { options, workspace, settings, .. }: Planning) -> Result<Plan, AgentError> {
    let thread = json!({
        "cwd": workspace.to_string_lossy(),
        "model": options.model,
        "sandbox": arguments::sandbox(options),
        "approvalPolicy": if options.access == Access::Full { "never" } else { "on-request" },
        "approvalsReviewer": "user",
    });
    let mut reader = Reader::new(Codex.name(), Box::new(frames::AppServerFrames::default()));
    if options.access != Access::Full
        && options.isolation.is_none()
        && let Some(warning) = rules::warning(&settings.env, workspace)
    {
        reader.warn(&warning);
    }
    let protocol = Box::new(app_server::AppServer::new(thread, options));
    Ok(Plan { args: arguments::app_server(options)?, protocol, reader, session_id: None })
}

/// The run's private folder, which is made at first use.
fn scratch(Planning { settings, folders, .. }: &mut Planning) -> Result<PathBuf, StartError> {
    if let Some(scratch) = &folders.scratch {
        return Ok(scratch.path().to_owned());
    }
    let given = settings.env.get("TMPDIR").map(PathBuf::from).filter(|parent| parent.is_dir());
    let scratch = PrivateFolder::create(given.unwrap_or_else(std::env::temp_dir), "hostrun-codex-")?;
    settings.folders.push(scratch.hold());
    Ok(folders.scratch.insert(scratch).path().to_owned())
}
