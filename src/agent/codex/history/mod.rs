//! Reads a saved rollout, with those of its subagents and of the thread that it was forked from.

mod calls;
mod finder;

use std::collections::VecDeque;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::frames::failure::failure;
use super::frames::item::{self, Item, Origin, Stage, exec_name};
use super::frames::{exec_usage, never_asked};
use super::rollout::{Payload, Record};
use crate::events::{Circumstances, Dialect, EventKind, Failure, FrameKind, MAX_SUBAGENTS, Request, Tally, Turn};
use crate::events::{Usage, content_text, short_id};
use crate::json::{Json, parse, shape};
use finder::Finder;

const MAX_FUNCTIONS: usize = 1024;

shape! {
    struct Named<'a> { name: Json<'a> }
    struct Counted<'a> { total_token_usage: Json<'a> }
}

pub struct History {
    /// The one whose file is being read.
    thread: Thread,
    /// Those whose files have been left for another.
    outer: Vec<Thread>,
    due: VecDeque<(PathBuf, Thread)>,
    finder: Finder,
    functions: Vec<String>,
    blocks: u64,
    lacks_figures: bool,
}

#[derive(Default)]
struct Thread {
    /// Its own id and that of the thread which it was forked from, once its first record has told them.
    ids: Option<[Option<String>; 2]>,
    /// The call that started it, if it is a subagent's.
    parent_id: Option<String>,
    /// Only its start is read, for a thread that was forked from it.
    is_base: bool,
    /// The records that are still to come. A subagent's file can begin with a copy of its parent's.
    ordinals: Range<u64>,
    /// An older Codex wrote no items.
    lacks_items: bool,
    counts_requests: bool,
    /// The turn that has begun, until it has an item or a request. A prompt that a hook blocks leaves neither.
    empty_turn: Option<String>,
    model: Option<String>,
    spent: Usage,
}

impl Thread {
    fn new(parent_id: Option<String>) -> Self {
        Self { parent_id, ordinals: 0..u64::MAX, ..Self::default() }
    }
}

impl Dialect for History {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<FrameKind> {
        let record = parse::<Option<Record>>(line);
        let record = record.as_ref().ok()?.as_ref()?;
        let kind = record.kind.text()?;
        let Some(payload) = &record.payload else { return Some(FrameKind::Unknown) };
        tally.set_moment(record.timestamp);
        if kind == "session_meta" {
            self.read_meta(payload, tally);
        }
        if let Some(ordinal) = record.ordinal.count() {
            if !self.thread.ordinals.contains(&ordinal) {
                return Some(FrameKind::Ordinary);
            }
            self.thread.ordinals.start = ordinal + 1;
        }
        match (&*kind, &*payload.kind.text().unwrap_or_default()) {
            ("event_msg", "item_completed") => {
                self.thread.empty_turn = None;
                return Some(self.read_item(payload, tally));
            }
            ("event_msg", event) => self.read_event(event, payload, tally),
            ("response_item", "function_call" | "custom_tool_call") => {
                if self.thread.lacks_items && payload.name.is("spawn_agent") {
                    tally.warn(
                        "an older rollout does not name its subagents' files, so one's calls and usage are left out",
                    );
                }
                calls::begin(payload, &self.functions, self.thread.parent_id.as_deref(), tally);
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => calls::end(payload, tally),
            ("token_usage_record", _) => {
                (self.thread.counts_requests, self.thread.empty_turn) = (true, None);
                let [request, total] = [payload.usage, payload.thread_token_usage].map(exec_usage);
                self.lacks_figures |= request.is_none();
                self.count(request, total, tally);
            }
            ("turn_context", _) => {
                self.thread.model = short_id(payload.model);
                tally.set_folder(payload.cwd);
            }
            ("compacted", _) if self.thread.lacks_items && !self.thread.counts_requests => {
                tally.warn("usage may leave out a compaction");
            }
            (
                "compacted" | "inter_agent_communication_metadata" | "response_item" | "session_meta" | "world_state",
                _,
            ) => {}
            _ => return Some(FrameKind::Unknown),
        }
        Some(FrameKind::Ordinary)
    }

    fn enter_file(&mut self, _: &mut Tally, _: bool) -> Option<PathBuf> {
        let (path, thread) = self.due.pop_front()?;
        self.outer.push(std::mem::replace(&mut self.thread, thread));
        Some(path)
    }

    fn leave_file(&mut self, _: &mut Tally, _: bool) {
        let left = std::mem::replace(&mut self.thread, self.outer.pop().unwrap_or_default());
        // A fork's own totals begin with its base's.
        if left.is_base {
            self.thread.spent = left.spent;
        }
    }

    fn conclude(&self, tally: &mut Tally, _: &Circumstances) {
        if matches!(tally.turn, Turn::Running) {
            tally.warn("usage leaves out the work that was unfinished at the end");
        }
        if self.lacks_figures {
            tally.warn("usage leaves out a request without figures");
        }
    }
}

impl History {
    pub fn new(path: Option<&Path>) -> Self {
        let (thread, finder) = (Thread::new(None), Finder::beside(path));
        Self {
            thread,
            outer: Vec::new(),
            due: VecDeque::new(),
            finder,
            functions: Vec::new(),
            blocks: 0,
            lacks_figures: false,
        }
    }

    fn read_meta(&mut self, meta: &Payload, tally: &mut Tally) {
        let id = short_id(meta.id);
        // A copy of another thread's records has that thread's first one too.
        let is_copy = self.thread.ids.as_ref().is_some_and(|ids| ids.contains(&id));
        if is_copy || self.thread.ids.is_some() && !self.outer.is_empty() {
            return;
        }
        if let Some(id) = id.as_ref().filter(|_| self.outer.is_empty()) {
            tally.start(id, None, short_id(meta.cli_version));
            self.finder.asked.insert(id.clone());
        }
        tally.set_folder(meta.cwd);
        meta.dynamic_tools.for_each_element(|tool| {
            let name = tool.read::<Option<Named>>().and_then(|tool| short_id(tool.name));
            self.functions.extend(name.filter(|_| self.functions.len() < MAX_FUNCTIONS));
        });
        let thread = &mut self.thread;
        thread.ids = Some([id, short_id(meta.forked_from_id)]);
        thread.lacks_items = !meta.history_mode.is("paginated");
        thread.ordinals.start = meta.subagent_history_start_ordinal.count().unwrap_or_default();
        if let Some(base) = meta.history_base.as_ref().filter(|_| thread.parent_id.is_none()) {
            let ordinals = 0..base.end_ordinal_exclusive.count().unwrap_or(u64::MAX);
            let thread = Thread { is_base: true, ordinals, ..Thread::default() };
            self.follow(base.thread_id, thread, "the turns before the fork", tally);
        }
    }

    fn follow(&mut self, id: Json, thread: Thread, what: &str, tally: &mut Tally) {
        let Some(id) = short_id(id).filter(|id| !self.finder.asked.contains(id)) else { return };
        if self.finder.asked.len() > MAX_SUBAGENTS {
            return tally.warn(&format!("only {MAX_SUBAGENTS} threads are read, so {what} are left out"));
        }
        match self.finder.find(&id) {
            Some(path) => self.due.push_back((path, thread)),
            None => tally.warn(&format!("the rollout of thread {id} was not found, so {what} are left out")),
        }
        self.finder.asked.insert(id);
    }

    fn read_item(&mut self, payload: &Payload, tally: &mut Tally) -> FrameKind {
        let Some((kind, item)) = payload.item.as_ref().and_then(|item| Some((exec_name(item)?, item))) else {
            return FrameKind::Unknown;
        };
        let origin = Origin { parent_id: self.thread.parent_id.as_deref(), functions: None };
        if item.kind.is("UserMessage") && origin.parent_id.is_none() {
            tally.prompt(|| content_text(item.content));
        }
        if kind.is_empty() || self.thread.lacks_items {
            return FrameKind::Ordinary;
        }
        if !matches!(kind, "agent_message" | "reasoning") {
            begin_item(kind, item, payload, origin, tally);
        }
        let read = item::read_as(kind, item, Stage::Completed, origin, tally);
        // Other calls can name a parent or a sibling.
        if item.tool.is("spawn_agent") || item.activity.is("started") {
            item.for_each_subagent(|id| {
                self.follow(id, Thread::new(short_id(item.id)), "a subagent's calls and usage", tally);
            });
        }
        read
    }

    fn read_event(&mut self, event: &str, payload: &Payload, tally: &mut Tally) {
        let parent_id = self.thread.parent_id.as_deref();
        let (is_main, lacks_items) = (parent_id.is_none(), self.thread.lacks_items);
        let block_id = || {
            self.blocks += 1;
            self.blocks.to_string()
        };
        match event {
            "task_started" if is_main => {
                // A turn that was killed has no end, and its last words are no answer to the next.
                tally.end_turn(None);
                tally.begin_turn();
                self.thread.empty_turn = short_id(payload.turn_id).filter(|_| !lacks_items);
            }
            "task_complete" if !payload.error.is_nullish() => {
                let failure = failure(payload.error);
                tally.warn(&failure.message);
                if is_main {
                    tally.end_turn(Some(failure));
                }
            }
            "task_complete" if is_main => {
                if tally.answer().is_none() {
                    tally.propose_answer(payload.last_agent_message);
                }
                let is_empty = self.thread.empty_turn.take().is_some_and(|id| payload.turn_id.is(&id));
                tally.end_turn((is_empty && tally.answer().is_none()).then(never_asked));
            }
            "turn_aborted" if is_main => tally.end_turn(Some(Failure::interrupted())),
            "user_message" if lacks_items && is_main => {
                tally.begin_turn();
                tally.prompt(|| payload.message.string().unwrap_or_default());
            }
            "agent_message" if lacks_items => {
                item::read_message(payload.message, Json::default(), parent_id, block_id, tally);
            }
            "agent_reasoning" if lacks_items => {
                tally.words(EventKind::Reasoning, payload.text, parent_id, block_id);
            }
            // It repeats, lags and leaves out compaction, so it serves only where there is nothing better.
            "token_count" if !self.thread.counts_requests => {
                let total = payload.info.read::<Option<Counted>>().and_then(|info| exec_usage(info.total_token_usage));
                self.count(None, total, tally);
            }
            _ => {}
        }
    }

    /// The thread's total also holds the requests whose records are missing.
    fn count(&mut self, request: Option<Usage>, total: Option<Usage>, tally: &mut Tally) {
        let thread = &mut self.thread;
        let by_total = total.and_then(|total| total.since(thread.spent));
        let Some(news) = by_total.into_iter().chain(request).max_by_key(|it| it.tokens()).filter(|it| it.tokens() > 0)
        else {
            return;
        };
        thread.spent = thread.spent.plus_tokens(news);
        tally.set_usage(Some(tally.usage.unwrap_or_default().plus_tokens(news)));
        tally.note_model(thread.model.as_deref().unwrap_or_default());
        if let Some(usage) = request.filter(|_| tally.filter.wants(EventKind::Text)) {
            let (parent_id, model) = (thread.parent_id.clone(), thread.model.clone());
            tally.moment.request = Some(Request { parent_id, model, usage, is_more: false });
        }
    }
}

/// Opens a call that no earlier record has, as one of a script. If it has no duration of its own, its times tell it.
fn begin_item(kind: &str, item: &Item, payload: &Payload, origin: Origin, tally: &mut Tally) {
    item::read_as(kind, item, Stage::Started, origin, tally);
    let started_at = || {
        let ran = payload.completed_at_ms.count()?.checked_sub(payload.started_at_ms.count()?)?;
        tally.moment.at_ms?.checked_sub(ran)
    };
    if let Some(at_ms) = item.duration.is_none().then(started_at).flatten() {
        tally.tool_calls.start_clock(&item.id.text().unwrap_or_default(), Some(at_ms));
    }
}
