//! The skills that subagents loaded, found by walking from the main session file down through each subagent's.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::frame::{Block, for_each_block, skill_of};
use super::session::{Entry, Project, for_each_entry, is_result, read_unlinked, session_of};
use crate::compat::sevro::names::{IDENTITY, LONG_LABEL};
use crate::compat::sevro::observation::only;
use crate::compat::sevro::{Completeness, MAX_CALLS, Observation};
use crate::json::{Json, parse, shape};

const MAX_SUBAGENTS: usize = 64;

/// One broken link in the graph leaves no calls at all.
pub fn observe(stream: &[u8], project: Option<&Project>) -> Observation {
    let calls = project.and_then(|project| {
        let session_id = session_of(stream, is_result)?;
        let transcript = project.transcript(&session_id)?;
        let mut walk = Walk { folder: project.subagents(&session_id), session_id, seen: HashSet::new(), calls: vec![] };
        walk.read(&transcript, None)?;
        Some(walk.calls)
    });
    Observation {
        id: "sevro.claude.nested-skills",
        completeness: Completeness::of(calls.is_some()),
        data: json!({ "method": "native_session_graph", "calls": calls.unwrap_or_default() }),
    }
}

struct Walk {
    session_id: String,
    folder: PathBuf,
    seen: HashSet<String>,
    calls: Vec<Value>,
}

#[derive(Clone, Copy)]
struct Subagent<'a> {
    id: &'a str,
    /// The main session's Agent call that led here.
    outermost_call: &'a str,
}

/// The calls of one file that have no result yet.
#[derive(Default)]
struct Pending {
    agents: HashSet<String>,
    skills: HashSet<String>,
}

impl Walk {
    fn read(&mut self, transcript: &str, owner: Option<Subagent>) -> Option<()> {
        let mut pending = Pending::default();
        for_each_entry(transcript, |entry, _| {
            let from_model = entry.kind.is("assistant");
            if !from_model && !entry.kind.is("user") {
                return Some(());
            }
            let mut intact = entry.session_id.is(&self.session_id) && names(entry.agent_id, owner);
            for_each_block(entry.message.as_ref(), |block| {
                intact = intact
                    && if from_model {
                        self.read_call(&block, owner, &mut pending).is_some()
                    } else {
                        self.read_result(&block, &entry, owner, &mut pending).is_some()
                    };
            });
            intact.then_some(())
        })?;
        pending.agents.is_empty().then_some(())
    }

    fn read_call(&mut self, block: &Block, owner: Option<Subagent>, pending: &mut Pending) -> Option<()> {
        if block.calls_agent() {
            return pending.agents.insert(IDENTITY.read(block.id)?).then_some(());
        }
        if block.calls_skill() {
            let invocation = LONG_LABEL.read(block.invocation())?;
            if let Some(owner) = owner {
                pending.skills.extend(block.id.string());
                self.calls.push(json!({
                    "ancestorToolUseId": owner.outermost_call,
                    "skill": skill_of(&invocation)?,
                    "invocation": invocation,
                }));
            }
        }
        (self.calls.len() <= MAX_CALLS).then_some(())
    }

    fn read_result(
        &mut self,
        block: &Block,
        entry: &Entry,
        owner: Option<Subagent>,
        pending: &mut Pending,
    ) -> Option<()> {
        let Some(call) = block.answered_call() else { return Some(()) };
        let ends_agent = pending.agents.remove(&call);
        if block.is_failure() && (ends_agent || pending.skills.contains(&call)) {
            return None;
        }
        if !ends_agent {
            return Some(());
        }

        let id = match &entry.outcome {
            Some(report) => IDENTITY.read(report.agent_id).filter(|_| report.status.is("completed"))?,
            None => self.started_by(&call, owner)?,
        };
        if self.seen.len() == MAX_SUBAGENTS || !self.seen.insert(id.clone()) {
            return None;
        }
        let transcript = read_unlinked(&self.folder.join(format!("agent-{id}.jsonl")))?;
        self.read(&transcript, Some(Subagent { id: &id, outermost_call: owner.map_or(&call, |o| o.outermost_call) }))
    }

    /// Finds a call's subagent by the metadata files, for a result that does not name it.
    fn started_by(&self, call: &str, owner: Option<Subagent>) -> Option<String> {
        shape! {
            struct Metadata<'a> { call = "toolUseId": Json<'a>, parent = "parentAgentId": Json<'a> }
        }
        let files = fs::read_dir(&self.folder).ok()?.flatten().filter_map(|file| {
            let name = file.file_name().into_string().ok()?;
            let id = name.strip_prefix("agent-")?.strip_suffix(".meta.json")?;
            IDENTITY.fits(id).then(|| (id.to_owned(), file.path()))
        });
        let mut matches = Vec::new();
        for (index, (id, path)) in files.enumerate() {
            let text = read_unlinked(&path).filter(|_| index < MAX_SUBAGENTS)?;
            let metadata = parse::<Option<Metadata>>(&text).ok()??;
            if metadata.call.is(call) && names(metadata.parent, owner) {
                matches.push(id);
            }
        }
        only(matches)
    }
}

/// The main session has no agent id.
fn names(agent_id: Json, agent: Option<Subagent>) -> bool {
    agent.map_or(agent_id.is_nullish(), |agent| agent_id.is(agent.id))
}
