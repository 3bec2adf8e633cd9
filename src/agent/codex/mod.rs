//! Codex: `codex exec` for a single run, and `codex app-server` for a session or what only that can do.

mod app_server;
mod approvals;
mod arguments;
mod bubblewrap;
mod conventions;
mod enclosure;
mod exec;
mod frames;
mod functions;
mod handshake;
mod history;
mod hook_files;
mod hooks;
mod isolation;
mod login;
mod logs;
mod managed;
mod overrides;
mod profile;
mod promise;
pub mod rollout;
mod rpc;
mod rules;
mod turn;

use std::path::{Path, PathBuf};

pub use profile::{CodexProfile, Unlisted, install_roots};

use super::adapter::{Adapter, Plan, Planning, SavedForm};
use super::error::AgentError;
use super::isolation::{IsolatedCli, WorkspaceLease};
use super::options::{Access, Mode};
use super::prompt::Part;
use crate::events::{EventKind, Reader};
use crate::process::Settings;

const NO_COMMANDS: &str = "on Windows, codex with `access` 'read' runs no command, not even to read a file, \
    unless `onPermission` allows it or its own `windows.sandbox` is set";

pub struct Codex;

impl Adapter for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn plan(&self, mut run: Planning) -> Result<Plan, AgentError> {
        if run.options.budget.max_cost_usd.is_some() {
            return Err(AgentError::Unsupported(
                "option `maxCostUsd` cannot be kept: codex reports no cost".to_owned(),
            ));
        }
        // Codex would silently make it read-only, unless it has a sandbox there, which has not been tried.
        if cfg!(windows) && run.options.access == Access::Edit {
            return Err(AgentError::access_on_windows(
                self.name(),
                Access::Edit,
                "'read' with `onPermission`, or 'full'",
            ));
        }
        managed::check(promise::Promise::of(run.options))?;
        if run.options.access == Access::Edit && run.options.isolation.is_none() {
            let writable = run.options.directories.iter().map(PathBuf::as_path).chain([run.workspace]);
            run.folders.leases.extend(writable.flat_map(WorkspaceLease::take));
            // The sandbox can write TMPDIR, which must therefore hold nobody else's files.
            let folder = run.scratch()?;
            run.settings.env.set("TMPDIR", folder);
        }
        let may_be_blind = cfg!(windows) && run.options.access == Access::Read && !run.options.asks_caller;
        let mut plan = match (run.mode, beyond_exec(&run)) {
            (Mode::SingleRun, None) => plan_exec(run),
            (Mode::SingleRun, feature) => plan_app_server(&run, feature),
            (Mode::Session, _) => plan_app_server(&run, None),
        }?;
        if may_be_blind {
            plan.reader.warn(NO_COMMANDS);
        }
        Ok(plan)
    }

    fn bubblewrap(&self, binary: &Path, workspace: &Path, settings: &Settings) -> Option<PathBuf> {
        bubblewrap::find(binary, workspace, settings)
    }

    fn isolated(&self) -> &'static dyn IsolatedCli {
        &isolation::IsolatedCodex
    }

    fn output_command(&self) -> Option<&'static str> {
        Some("codex exec --json")
    }

    fn recognize(&self, line: &str) -> Option<SavedForm> {
        let rollout = SavedForm::Log(|path| Reader::new(Self.name(), Box::new(history::History::new(path))));
        let app_server = SavedForm::Log(|_| Reader::new(Self.name(), Box::new(frames::AppServerFrames::saved())));
        frames::recognize(line, [rollout, app_server])
    }

    fn saved_reader(&self) -> Reader {
        Reader::new(self.name(), Box::new(frames::ExecFrames::default()))
    }
}

/// The first thing that the run asks for, and `codex exec` lacks.
fn beyond_exec(run: &Planning) -> Option<&'static str> {
    let (options, parts) = (run.options, run.only_turn.map(|turn| turn.prompt.0.as_slice()).unwrap_or_default());
    let is_text = |part: &Part| matches!(part, Part::Text(_));
    // It needs some text, and puts all images in one place.
    let interleaves =
        !parts.iter().any(is_text) || parts.chunk_by(|one, next| is_text(one) == is_text(next)).count() > 2;
    let live = [EventKind::TextDelta, EventKind::ReasoningDelta, EventKind::Plan, EventKind::Usage];
    let features = [
        ("`tools`", !options.functions.is_empty()),
        ("`instructions`", options.instructions.is_some()),
        ("`mcpServers`", !options.mcp_servers.is_empty()),
        ("`onPermission`", options.asks_caller && options.access != Access::Full),
        ("`maxTokens`", options.budget.is_set()),
        ("live `events`", run.may_want(&live)),
        ("this order of images and text", interleaves),
        ("checking a PermissionRequest hook", hook_files::need_listing(run)),
    ];
    features.into_iter().find_map(|(feature, is_asked)| is_asked.then_some(feature))
}

fn plan_exec(mut run: Planning) -> Result<Plan, AgentError> {
    let (options, only_turn) = (run.options, run.only_turn);
    let schema = options
        .output_schema
        .as_ref()
        .map(|schema| run.write_file("output-schema.json", schema.get().as_bytes()))
        .transpose()?;
    let mut images = Vec::new();
    for part in only_turn.iter().flat_map(|turn| &turn.prompt.0) {
        if let Part::Image(image) = part {
            images.push(
                run.write_file(&image.media_type.replace('/', &format!("-{}.", images.len() + 1)), &image.bytes)?,
            );
        }
    }
    let mut args = arguments::exec(options, &run.workspace.to_string_lossy(), schema.as_deref(), &images)?;
    let mut reader = Codex.saved_reader();
    args.splice(1..1, hook_files::turn_off_trusted(&run, &mut reader));
    let logs = (!options.args.iter().any(|arg| arg == "--ephemeral")).then(|| logs::Logs::new(&run));
    Ok(Plan { args, protocol: Box::new(exec::Exec::new(logs)), reader, session_id: None })
}

/// A single run comes here for the sake of a `feature`, and must lose nothing that `codex exec` would have given it.
fn plan_app_server(run: &Planning, feature: Option<&str>) -> Result<Plan, AgentError> {
    let options = run.options;
    let names = options.functions.iter().map(|function| function.name.clone()).collect();
    let frames = frames::AppServerFrames::new(names, options.enclosure().is_some());
    let mut reader = Reader::new(Codex.name(), Box::new(frames));
    let is_bounded = options.access != Access::Full && options.isolation.is_none();
    let piercing = is_bounded.then(|| rules::warning(conventions::home(run), run.workspace)).flatten();
    let lacking = arguments::for_exec_only(&options.args).map(|arg| format!("it does not take {arg} of `args`"));
    match (feature, piercing) {
        (Some(feature), piercing) => {
            if let Some(cause) = lacking.or(piercing) {
                return Err(AgentError::Unsupported(format!("{feature} needs codex app-server, but {cause}")));
            }
        }
        (None, piercing) => piercing.iter().for_each(|warning| reader.warn(warning)),
    }
    let protocol = Box::new(app_server::AppServer::new(run)?);
    Ok(Plan { args: arguments::app_server(run)?, protocol, reader, session_id: None })
}
