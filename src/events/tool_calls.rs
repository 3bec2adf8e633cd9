//! The tool calls of a run, in bounded memory.

use std::collections::VecDeque;

use super::summary::{ToolCall, ToolStatus};
use super::tally::{MAX_NAME_BYTES, clip};

/// A summary lists this many calls. Later ones are counted, and still become events.
pub const MAX_LISTED: usize = 10_000;
/// Beyond this many calls without a result, the oldest is no longer waited for.
const MAX_OPEN: usize = 1024;

#[derive(Debug, Default)]
pub struct ToolCalls {
    listed: Vec<ToolCall>,
    /// Few calls run at once, so a search from the newest beats hashing.
    open: VecDeque<Open>,
    count: u64,
}

#[derive(Debug)]
enum Open {
    Listed(usize),
    Unlisted(String),
}

impl ToolCalls {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn is_open(&self, id: &str) -> bool {
        self.find_open(id).is_some()
    }

    pub fn is_known(&self, id: &str) -> bool {
        self.is_open(id) || self.listed.iter().rev().any(|call| call.id == clip(id, MAX_NAME_BYTES))
    }

    pub fn open(&mut self, id: &str, name: &str, parent_id: Option<&str>) {
        let short = |text| clip(text, MAX_NAME_BYTES).to_owned();
        self.count += 1;
        if self.open.len() == MAX_OPEN {
            self.open.pop_front();
        }
        if self.listed.len() == MAX_LISTED {
            return self.open.push_back(Open::Unlisted(short(id)));
        }
        self.open.push_back(Open::Listed(self.listed.len()));
        let status = ToolStatus::Unfinished;
        self.listed.push(ToolCall { id: short(id), name: short(name), parent_id: parent_id.map(short), status });
    }

    pub fn close(&mut self, id: &str, status: ToolStatus) {
        if let Some(Open::Listed(index)) = self.find_open(id).and_then(|position| self.open.remove(position)) {
            self.listed[index].status = status;
        }
    }

    /// Corrects the status of a call, when a later frame knows better than its result did.
    pub fn revise(&mut self, id: &str, status: ToolStatus) {
        let id = clip(id, MAX_NAME_BYTES);
        if let Some(call) = self.listed.iter_mut().rfind(|call| call.id == id) {
            call.status = status;
        }
    }

    /// Stops waiting for the open calls, which stay unfinished.
    pub fn abandon_open(&mut self) {
        self.open.clear();
    }

    pub fn into_listed(self) -> Vec<ToolCall> {
        self.listed
    }

    fn find_open(&self, id: &str) -> Option<usize> {
        let id = clip(id, MAX_NAME_BYTES);
        self.open.iter().rposition(|open| match open {
            Open::Listed(index) => self.listed[*index].id == id,
            Open::Unlisted(open_id) => open_id == id,
        })
    }
}
