//! Copilot's record of a conversation, which has what was used before a resume, and which words were the model's.

use std::io;
use std::path::{Path, PathBuf};

use crate::agent::acp::journal::Journal;
use crate::agent::acp::ledger::{Entry, Ledger, Moment};
use crate::events::Usage;
use crate::json::Json;

pub struct Events {
    sessions: PathBuf,
    journal: Journal,
}

impl Events {
    pub fn new(home: &Path) -> Self {
        Self { sessions: home.join("session-state"), journal: Journal::default() }
    }

    fn read_on(&mut self, session_id: &str) -> io::Result<Entry> {
        let (mut total, mut answer, mut has_answered) = (Some(Usage::default()), None, false);
        self.journal.read(&self.sessions.join(session_id).join("events.jsonl"), |record| {
            let [kind, data, agent] = ["type", "data", "agentId"].map(|key| record.at(&[key]));
            match &*kind.text().unwrap_or_default() {
                "session.usage_record" => {
                    total = total.zip(usage(data.at(&["usage"]))).map(|(all, used)| all.plus(used));
                }
                _ if !agent.is_nullish() => {}
                "assistant.message" => (answer, has_answered) = (data.at(&["content"]).string(), true),
                "user.message" | "session.error" => answer = None,
                _ => {}
            }
        })?;
        // Earlier versions kept no figures.
        let usage = total.filter(|total| total.tokens() > 0 || !has_answered);
        Ok(Entry { usage, answer: answer.filter(|text| !text.is_empty()), failure: None })
    }
}

impl Ledger for Events {
    fn read(&mut self, session_id: &str, moment: Moment) -> Entry {
        let is_name = session_id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let entry = is_name.then(|| self.read_on(session_id).ok()).flatten().unwrap_or_default();
        match moment {
            Moment::Resuming => Entry { answer: None, ..entry },
            _ => Entry { usage: None, ..entry },
        }
    }
}

fn usage(record: Json) -> Option<Usage> {
    Some(Usage {
        input_tokens: record.at(&["inputTokens"]).count_or_zero()?,
        cached_input_tokens: record.at(&["cacheReadTokens"]).count_or_zero()?,
        cache_write_tokens: record.at(&["cacheWriteTokens"]).count_or_zero()?,
        output_tokens: record.at(&["outputTokens"]).count_or_zero()?,
        cost_usd: None,
    })
}
