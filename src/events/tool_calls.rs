//! The tool calls of a run, in bounded memory.

use std::collections::VecDeque;

use super::call::{CallDetails, CallEnd, CallKind};
use super::summary::{ToolCall, ToolStatus};
use super::tally::{MAX_NAME_BYTES, clip};

/// A summary lists this many calls. Later ones are counted, and still become events.
pub const MAX_LISTED: usize = 10_000;
/// Of the commands and paths of all listed calls together.
pub const MAX_DETAIL_BYTES: usize = 16 * 1024 * 1024;
/// Beyond this many calls without a result, the oldest is no longer waited for.
const MAX_OPEN: usize = 1024;

#[derive(Debug, Default)]
pub struct ToolCalls {
    listed: Vec<ToolCall>,
    /// Few calls run at once, so a search from the newest beats hashing.
    open: VecDeque<Open>,
    count: u64,
    detail_bytes: usize,
    dropped_details: bool,
}

#[derive(Debug)]
struct Open {
    place: Place,
    kind: CallKind,
    exit_code: Option<i32>,
    duration_ms: Option<u64>,
    started_at_ms: Option<u64>,
}

#[derive(Debug)]
enum Place {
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

    pub fn has_room(&self) -> bool {
        self.listed.len() < MAX_LISTED
    }

    pub fn has_dropped_details(&self) -> bool {
        self.dropped_details
    }

    pub fn kind_of_open(&self, id: &str) -> Option<CallKind> {
        Some(self.open[self.find_open(id)?].kind)
    }

    /// `id`, `name` and `parent_id` are already short.
    pub fn open(&mut self, id: &str, name: &str, parent_id: Option<&str>, mut details: CallDetails) {
        self.count += 1;
        if self.open.len() == MAX_OPEN {
            self.open.pop_front();
        }
        let place = if self.has_room() { Place::Listed(self.listed.len()) } else { Place::Unlisted(id.to_owned()) };
        self.open.push_back(Open {
            place,
            kind: details.kind,
            exit_code: None,
            duration_ms: None,
            started_at_ms: None,
        });
        if self.has_room() {
            if self.detail_bytes + details.size() > MAX_DETAIL_BYTES {
                (details, self.dropped_details) = (CallDetails::of_kind(details.kind), true);
            }
            self.detail_bytes += details.size();
            let (parent_id, end) = (parent_id.map(str::to_owned), ToolStatus::Unfinished.into());
            self.listed.push(ToolCall { id: id.to_owned(), name: name.to_owned(), parent_id, details, end });
        }
    }

    /// For a CLI that tells these before it gives the result.
    pub fn foretell(&mut self, id: &str, exit_code: Option<i32>, duration_ms: Option<u64>) {
        if let Some(open) = self.find_open(id).map(|position| &mut self.open[position]) {
            (open.exit_code, open.duration_ms) = (exit_code, duration_ms);
        }
    }

    /// For a log, whose timestamps tell how long a call ran. Without a time, they do not.
    pub fn start_clock(&mut self, id: &str, at_ms: Option<u64>) {
        if let Some(position) = self.find_open(id) {
            self.open[position].started_at_ms = at_ms;
        }
    }

    pub fn started_at(&self, id: &str) -> Option<u64> {
        self.open[self.find_open(id)?].started_at_ms
    }

    /// Gives `end` back, with what was foretold.
    pub fn close(&mut self, id: &str, end: impl Into<CallEnd>) -> CallEnd {
        let mut end = end.into();
        if let Some(open) = self.find_open(id).and_then(|position| self.open.remove(position)) {
            end.exit_code = end.exit_code.or(open.exit_code);
            end.duration_ms = end.duration_ms.or(open.duration_ms);
            if let Place::Listed(index) = open.place {
                self.listed[index].end = end;
            }
        }
        end
    }

    pub fn listed_mut(&mut self) -> &mut [ToolCall] {
        &mut self.listed
    }

    /// Corrects the status of a call, when a later frame knows better than its result did.
    pub fn revise(&mut self, id: &str, status: ToolStatus) {
        let id = clip(id, MAX_NAME_BYTES);
        if let Some(call) = self.listed.iter_mut().rfind(|call| call.id == id) {
            call.end.status = status;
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
        self.open.iter().rposition(|open| match &open.place {
            Place::Listed(index) => self.listed[*index].id == id,
            Place::Unlisted(open_id) => open_id == id,
        })
    }
}
