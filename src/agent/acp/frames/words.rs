//! Puts chunks together into blocks. The protocol marks no block's end, so one ends when something else comes.

use crate::events::{Event, EventKind, Tally};

const MAX_BLOCK_BYTES: usize = 64 * 1024 * 1024;

/// Chunks of the same source belong together.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Source {
    pub is_thought: bool,
    pub parent_id: Option<String>,
    pub message_id: Option<String>,
}

impl Source {
    fn is_answer(&self) -> bool {
        !self.is_thought && self.parent_id.is_none()
    }
}

#[derive(Debug, Default)]
pub struct Words {
    source: Source,
    text: String,
    is_too_long: bool,
    /// Of the open block.
    number: u64,
}

impl Words {
    pub fn add(&mut self, source: Source, text: &str, tally: &mut Tally) {
        if source != self.source {
            self.end_block(tally);
            self.source = source;
        }
        let (block_id, parent_id) = (|| self.block_id(), || self.source.parent_id.clone());
        if self.source.is_thought {
            let event = || Event::ReasoningDelta { text: text.into(), block_id: block_id(), parent_id: parent_id() };
            tally.emit(EventKind::ReasoningDelta, event);
        } else {
            let event = || Event::TextDelta { text: text.into(), block_id: block_id(), parent_id: parent_id() };
            tally.emit(EventKind::TextDelta, event);
        }
        self.is_too_long |= self.text.len() + text.len() > MAX_BLOCK_BYTES;
        if !self.is_too_long {
            self.text.push_str(text);
        }
    }

    /// A chunk was on a line that was skipped.
    pub fn miss(&mut self, source: Source, tally: &mut Tally) {
        if source.is_thought != self.source.is_thought {
            self.end_block(tally);
            self.source = source;
        }
        self.is_too_long = true;
    }

    /// The open block is the main agent's, and is not blank.
    pub fn has_answer(&self) -> bool {
        self.source.is_answer() && (self.is_too_long || !self.text.trim().is_empty())
    }

    /// Where attempts were not marked, the last one is at the block's end.
    pub fn keep_only(&mut self, last_attempt: &str) {
        if self.source.is_answer() && self.text.len() > last_attempt.len() && self.text.ends_with(last_attempt) {
            self.abandon();
            last_attempt.clone_into(&mut self.text);
        }
    }

    /// The open block never comes.
    pub fn abandon(&mut self) {
        (self.text, self.is_too_long, self.number) = (String::new(), false, self.number + 1);
    }

    pub fn end_block(&mut self, tally: &mut Tally) {
        if self.is_too_long {
            tally.warn(&format!(
                "a message was left out: it had a line that was skipped, or passed {MAX_BLOCK_BYTES} bytes"
            ));
            if self.source.is_answer() {
                tally.lose_answer();
            }
        } else if self.text.is_empty() {
            return;
        } else {
            if self.has_answer() {
                tally.replace_answer(&self.text);
            }
            let (block_id, parent_id, text) =
                (self.block_id(), self.source.parent_id.clone(), std::mem::take(&mut self.text));
            if self.source.is_thought {
                tally.emit(EventKind::Reasoning, || Event::Reasoning { text, block_id, parent_id });
            } else {
                tally.emit(EventKind::Text, || Event::Text { text, block_id, parent_id });
            }
        }
        self.abandon();
    }

    fn block_id(&self) -> String {
        format!("block-{}", self.number)
    }
}
