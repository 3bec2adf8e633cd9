//! The skills that the model read for itself, as the event stream shows them and as a rollout does.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::rollout::History;
use super::rollout::Item;
use super::skill_files::{Coverage, SKILL_FILE, SkillFolders};
use crate::compat::sevro::observation::Skills;
use crate::compat::sevro::{Completeness, Observation, records};
use crate::json::{Json, fields_of, shape};

const MAX_READ_ATTEMPTS: usize = 64;

pub struct StreamReads<'a>(Coverage<'a>);

impl<'a> StreamReads<'a> {
    /// Takes the streams of completed turns.
    pub fn of<'s>(turns: impl IntoIterator<Item = &'s [u8]>, folders: &'a SkillFolders) -> Self {
        shape! {
            struct Event<'a> { kind = "type": Json<'a>, item: Option<Item<'a>> }
        }
        let mut coverage = Coverage::new(folders);
        for stream in turns {
            // Item ids start again with each turn.
            let mut running = HashSet::new();
            records::for_each(stream, |line| {
                let Event { kind, item } = fields_of(line);
                let Some(item) = item.filter(|item| item.kind.is("command_execution")) else { return };
                match (kind.text().as_deref(), item.command.text()) {
                    (_, Some(command)) if !command.contains(SKILL_FILE) => {}
                    (Some("item.started"), Some(_)) => {
                        coverage.has_gap |= !item.id.is_string();
                        running.insert(item.id.string());
                    }
                    (Some("item.completed"), Some(command)) => {
                        running.remove(&item.id.string());
                        coverage.add(&command, &folders.workspace, &item);
                    }
                    (Some("item.completed"), None) => coverage.has_gap = true,
                    _ => {}
                }
            });
            coverage.has_gap |= !running.is_empty();
        }
        Self(coverage)
    }

    pub fn skills(&self) -> &Skills {
        &self.0.skills
    }

    pub fn is_complete(&self) -> bool {
        self.0.is_complete()
    }

    pub fn observation(&self, id: &'static str) -> Observation {
        let skills = self.skills();
        Observation {
            id,
            completeness: Completeness::of(self.is_complete()),
            data: json!({ "method": "skill_file_read_probe", "primarySkill": skills.primary(), "observedSkills": skills }),
        }
    }
}

/// The reads in one thread's rollout, each with the ordinal at which it became whole.
pub fn diagnostics(history: &History, folders: &SkillFolders) -> Value {
    let mut coverage = Coverage::new(folders);
    let mut completed_reads = Vec::new();
    let (mut executions, mut attempts, mut truncated) = (0, 0, false);
    for (record, execution) in history.items("CommandExecution") {
        executions += 1;
        match (command_line(execution.command), working_folder(execution.cwd, folders)) {
            (Some(command), _) if !command.contains(SKILL_FILE) => {}
            (Some(_), _) if attempts == MAX_READ_ATTEMPTS => truncated = true,
            (Some(command), cwd) => {
                attempts += 1;
                coverage.has_gap |= cwd.is_none();
                if let Some((path, skill)) = cwd.and_then(|cwd| coverage.add(&command, &cwd, execution)) {
                    coverage.forget(&path);
                    completed_reads.push(json!({ "skill": skill, "ordinal": record.ordinal }));
                }
            }
            (None, _) => coverage.has_gap = true,
        }
    }
    json!({
        "completeness": Completeness::of(coverage.is_complete() && !truncated),
        "observedSkills": coverage.skills,
        "completedReads": completed_reads,
        "commandExecutions": executions,
        "readAttempts": attempts,
        "truncated": truncated,
    })
}

/// A rollout has the argument vector, where the event stream has one string.
fn command_line(command: Json) -> Option<String> {
    if !command.is_array() {
        return command.string();
    }
    let mut words = Vec::new();
    command.for_each_element(|word| words.push(word.text()));
    let words: Vec<_> = words.into_iter().collect::<Option<_>>()?;
    let through_shell = matches!(words.get(1).map(|flag| &**flag), Some("-c" | "-lc"));
    Some(words[if through_shell { 2 } else { 0 }..].join(" "))
}

/// Codex writes it as a `file:` URL.
fn working_folder(cwd: Json, folders: &SkillFolders) -> Option<PathBuf> {
    if cwd.is_nullish() {
        return Some(folders.workspace.clone());
    }
    let text = cwd.text()?;
    let path = text.strip_prefix("file://").map_or_else(|| Some(PathBuf::from(&*text)), percent_decoded)?;
    path.is_absolute().then_some(path)
}

fn percent_decoded(text: &str) -> Option<PathBuf> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(crate::os::os_str(&bytes).into())
}
