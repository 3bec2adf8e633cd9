//! Gemini's chat logs. They have the tokens of each message, in a cancelled turn and in a subagent too.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::agent::acp::journal::Journal;
use crate::agent::acp::ledger::{Entry, Ledger, Moment};
use crate::agent::acp::settings::{children, has_extension};
use crate::events::{Failure, FailureKind, Usage, short_id};
use crate::json::Json;

const MAX_MESSAGES: usize = 1_000_000;

#[derive(Default)]
pub struct Chats {
    /// It has a folder for each project.
    projects: PathBuf,
    /// The project's, once it is found.
    folder: Option<PathBuf>,
    journal: Journal,
    /// By message, since one is written again whenever it changes. `None` if the API gave no figures.
    used: HashMap<String, Option<Usage>>,
    /// The turn's last message is not the model's.
    is_unanswered: bool,
}

impl Chats {
    pub fn new(projects: PathBuf) -> Self {
        Self { projects, ..Self::default() }
    }

    fn total(&mut self, session_id: &str) -> Option<Usage> {
        let ending = format!("-{}.jsonl", session_id.get(..8)?);
        let logs_in = |folder: &Path| children(folder).into_iter().filter(|it| it.to_string_lossy().ends_with(&ending));
        if self.folder.is_none() {
            let mut folders = children(&self.projects).into_iter().map(|project| project.join("chats"));
            self.folder = folders.find(|folder| logs_in(folder).next().is_some());
        }
        let folder = self.folder.as_ref()?;
        let subagents = children(&folder.join(Path::new(session_id).file_name()?)).into_iter();
        let subagents = subagents.filter(|path| has_extension(path, "jsonl")).map(|path| (path, false));
        for (path, is_main) in subagents.chain(logs_in(folder).map(|path| (path, true))) {
            let visit = |record: Json| {
                let Some(id) = short_id(record.at(&["id"])) else { return };
                if is_main {
                    self.is_unanswered = record.at(&["type"]).is("user");
                }
                let tokens = record.at(&["tokens"]);
                let is_request = tokens.is_object() || !tokens.is_absent() && record.at(&["model"]).is_string();
                if is_request && self.used.len() < MAX_MESSAGES {
                    self.used.insert(id, usage(tokens));
                }
            };
            self.journal.read(&path, visit).ok()?;
        }
        let total = self.used.values().try_fold(Usage::default(), |total, used| Some(total.plus_tokens((*used)?)));
        total.filter(|_| self.used.len() < MAX_MESSAGES)
    }
}

impl Ledger for Chats {
    fn read(&mut self, session_id: &str, moment: Moment) -> Entry {
        let usage = self.total(session_id);
        // With its retries turned off, the frames of an answer that was cut are those of a whole one.
        let is_cut = moment != Moment::RequestEnded && std::mem::take(&mut self.is_unanswered);
        let failure = is_cut.then(|| Failure::new(FailureKind::Api, "the model's answer was cut short or blocked"));
        Entry { usage, failure, ..Entry::default() }
    }
}

fn usage(tokens: Json) -> Option<Usage> {
    let count = |key| tokens.at(&[key]).count_or_zero();
    Some(Usage {
        input_tokens: tokens.at(&["input"]).count()?,
        cached_input_tokens: count("cached")?,
        output_tokens: count("output")?.saturating_add(count("thoughts")?),
        ..Usage::default()
    })
}
