//! Evidence from Claude Code: its `stream-json` output, and the session files in its private home.

mod frame;
mod native_controls;
mod nested_skills;
mod repository_skill;
mod session;
mod summary;
mod tool_calls;

use std::path::Path;

pub use repository_skill::RepositorySkill;
pub use session::belongs_to;
pub use summary::{StreamTooLarge, Summary, summarize};

use super::Observation;
use session::Project;
use tool_calls::ToolCalls;

/// A run that has ended.
pub struct Run<'a> {
    /// The output of every turn.
    pub stream: &'a [u8],
    pub exited_cleanly: bool,
    /// The first turn's output, if there was a second. That turn was complete.
    pub first_turn: Option<&'a [u8]>,
    pub config_dir: &'a Path,
    pub workspace: &'a Path,
    pub repository_skill: Option<RepositorySkill>,
}

pub fn observe(run: &Run) -> Vec<Observation> {
    let is_complete = |stream, exited_cleanly| summarize(stream, exited_cleanly).is_ok_and(|summary| summary.complete);
    let complete = is_complete(run.stream, run.exited_cleanly);
    let project = Project::find(run.config_dir, run.workspace);
    let calls = ToolCalls::read(run.stream, complete);
    let mut observations = vec![
        calls.observation(),
        nested_skills::observe(run.stream, project.as_ref()),
        native_controls::observe(run.stream, complete),
    ];
    if let Some(skill) = &run.repository_skill {
        let calls = run.first_turn.map_or(calls, |stream| ToolCalls::read(stream, is_complete(stream, true)));
        observations.push(skill.observe(run.first_turn.unwrap_or(run.stream), project.as_ref(), &calls));
    }
    observations
}
