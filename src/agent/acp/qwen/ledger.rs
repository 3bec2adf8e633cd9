//! Qwen's chat log. It has what earlier turns used, and an answer without the attempts that were abandoned.

use std::path::{Path, PathBuf};

use crate::agent::acp::journal::Journal;
use crate::agent::acp::ledger::{Entry, Ledger, Moment};
use crate::agent::acp::settings::children;
use crate::events::Usage;
use crate::json::Json;

const MAX_ANSWER_BYTES: usize = 64 * 1024 * 1024;

#[derive(Default)]
pub struct Chat {
    projects: PathBuf,
    file: Option<PathBuf>,
    journal: Journal,
}

impl Chat {
    pub fn new(projects: PathBuf) -> Self {
        Self { projects, ..Self::default() }
    }

    /// Gives what the new records have used, and the text that they end with.
    fn catch_up(&mut self, session_id: &str) -> Option<(Usage, String)> {
        if self.file.is_none() {
            let name = format!("{}.jsonl", Path::new(session_id).file_name()?.display());
            let mut files = children(&self.projects).into_iter().map(|project| project.join("chats").join(&name));
            self.file = files.find(|file| file.is_file());
        }
        let (mut used, mut answer) = (Usage::default(), String::new());
        let visit = |record: Json| match &*record.at(&["type"]).text().unwrap_or_default() {
            "system" => used = used.plus_tokens(usage(record.at(&["systemPayload", "uiEvent"])).unwrap_or_default()),
            // An answer that reached the model's limit goes on in the next record.
            "assistant" => record.at(&["message", "parts"]).for_each_element(|part| {
                if part.at(&["thought"]).bool() != Some(true) && answer.len() <= MAX_ANSWER_BYTES {
                    answer.push_str(&part.at(&["text"]).text().unwrap_or_default());
                }
            }),
            _ => answer.clear(),
        };
        self.journal.read(self.file.as_ref()?, visit).ok()?;
        Some((used, answer))
    }
}

impl Ledger for Chat {
    fn read(&mut self, session_id: &str, moment: Moment) -> Entry {
        let Some((used, answer)) = self.catch_up(session_id) else { return Entry::default() };
        // Once it runs, its frames tell what is used, and sooner than the log.
        let usage = (moment == Moment::Resuming).then_some(used);
        Entry { usage, answer: Some(answer).filter(|text| !text.is_empty()), ..Entry::default() }
    }
}

/// Of a request, the main agent's or a subagent's.
fn usage(event: Json) -> Option<Usage> {
    let count = |key| event.at(&[key]).count_or_zero();
    event.at(&["event.name"]).is("qwen-code.api_response").then_some(Usage {
        input_tokens: count("input_token_count")?,
        cached_input_tokens: count("cached_content_token_count")?,
        output_tokens: count("output_token_count")?,
        ..Usage::default()
    })
}
