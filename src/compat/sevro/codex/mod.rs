//! Evidence from Codex: its `exec --json` output, and the rollout files in its private home.

mod children;
mod concurrency;
mod native_calls;
mod read_command;
mod rollout;
mod skill_files;
mod skill_reads;
mod spawns;
mod summary;

use std::path::{Path, PathBuf};

use serde_json::json;

pub use concurrency::{ConcurrencyError, agent_concurrency};
pub use summary::{StreamError, Summary, summarize};

use super::observation::Skills;
use super::{Completeness, Observation};
use native_calls::NativeCalls;
use rollout::Rollout;
use skill_files::SkillFolders;
use skill_reads::StreamReads;

/// A run whose turns all completed.
pub struct Run<'a> {
    pub first_turn: &'a [u8],
    pub follow_up: Option<FollowUp<'a>>,
    pub thread_id: &'a str,
    pub home: &'a Path,
    pub workspace: &'a Path,
    /// Where the plugins were installed, as real paths.
    pub plugin_roots: &'a [PathBuf],
    pub invoked_skill: Option<InvokedSkill>,
}

pub struct FollowUp<'a> {
    pub prompt: &'a str,
    pub stream: &'a [u8],
}

pub struct InvokedSkill {
    pub name: String,
    /// What follows the `$` in the prompt: `name` or `plugin:name`.
    pub mention: String,
    /// The real path of its `SKILL.md`.
    pub file: PathBuf,
}

#[derive(serde::Serialize)]
pub struct Findings {
    pub observations: Vec<Observation>,
    /// Present if a skill was invoked.
    pub invocation: Option<Observation>,
}

pub fn observe(run: &Run) -> Findings {
    let folders = SkillFolders::new(run.workspace, run.plugin_roots);
    let second_turn = run.follow_up.as_ref().map(|turn| turn.stream);
    let reads = StreamReads::of([run.first_turn].into_iter().chain(second_turn), &folders);
    let mut observations = vec![reads.observation("sevro.codex.skill-reads")];
    if let Some(second_turn) = second_turn {
        observations.push(StreamReads::of([run.first_turn], &folders).observation("sevro.codex.initial-skill-reads"));
        observations.push(StreamReads::of([second_turn], &folders).observation("sevro.codex.follow-up-skill-reads"));
    }

    let rollout = Rollout::find(run.home, run.thread_id);
    observations.extend(NativeCalls::read(&rollout, run, &folders).observations());

    let invocation = run.invoked_skill.as_ref().map(|skill| {
        // Codex says nothing on stdout when it injects a skill, nor when it fails to.
        let loaded = rollout.is_ok_and(|rollout| rollout.shows_injection(skill));
        let skills: Skills = loaded.then_some(&*skill.name).into_iter().chain(reads.skills().iter()).collect();
        Observation {
            id: "sevro.codex.explicit-invocation",
            completeness: Completeness::of(loaded && reads.is_complete()),
            data: json!({ "method": "explicit_invocation", "primarySkill": skills.primary(), "observedSkills": skills }),
        }
    });
    Findings { observations, invocation }
}

/// The ordinal that a thread's next turn will come after, if its rollout is sound.
pub fn last_ordinal(home: &Path, thread_id: &str) -> Option<u64> {
    let rollout = Rollout::find(home, thread_id).ok()?;
    let history = rollout.history();
    history.records.last().filter(|_| history.is_sound).map(|record| record.ordinal)
}
