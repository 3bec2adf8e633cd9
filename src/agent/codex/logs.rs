//! Follows a conversation's rollouts, for what Codex's output leaves out: compaction, and subagents of earlier runs.

use std::path::{Component, Path, PathBuf};

use tokio::task::yield_now;

use super::frames::exec_usage;
use super::rollout::{self, Entry, Payload, Record, RolloutReader};
use crate::agent::adapter::Planning;
use crate::events::{DEFAULT_MAX_LINE_BYTES, MAIN_AGENT, MAX_SUBAGENTS, Tally, Usage, short_id};
use crate::json::fields_of;

const ENTRIES_AT_A_TIME: usize = 256;
/// A search that fails has walked the whole home.
const MAX_SEARCHES: u8 = 3;

/// A record, with the share that its thread spends from: [`MAIN_AGENT`], or a subagent's thread id.
pub type Visit<'v> = dyn FnMut(&str, &Record, &Payload) + Send + 'v;

pub struct Logs {
    sessions: PathBuf,
    /// Commands can write the rollouts, and even speak for the CLI.
    is_enclosed: bool,
    threads: Vec<Log>,
}

struct Log {
    thread_id: String,
    share: String,
    reader: Option<RolloutReader>,
    searches: u8,
    /// A subagent's file can begin with a copy of its parent's, and a fork has only the start of its parent's.
    ordinals: std::ops::Range<u64>,
    spent: Usage,
}

impl Logs {
    pub fn new(run: &Planning) -> Self {
        let sessions = super::conventions::home(run).join("sessions");
        Self { sessions, is_enclosed: run.options.enclosure().is_some(), threads: Vec::new() }
    }

    /// Follows the main agent's thread. An earlier one is what it was forked from, and is read no further.
    pub fn follow(&mut self, thread_id: &str, path: Option<PathBuf>) {
        let is_within = |path: &PathBuf| {
            path.starts_with(&self.sessions) && !path.components().any(|it| it == Component::ParentDir)
        };
        let reader =
            path.filter(|path| !self.is_enclosed || is_within(path)).map(|path| reader(path, self.is_enclosed));
        if let Some(log) = self.add(thread_id, MAIN_AGENT) {
            log.reader = reader;
            self.threads.iter_mut().rev().skip(1).for_each(|earlier| earlier.ordinals.end = 0);
        }
    }

    /// Reads what is new, and reports each thread's total. A file can be of any size, so other runs get their turn.
    pub async fn read(&mut self, tally: &mut Tally, visit: &mut Visit<'_>) {
        let mut next = 0;
        while let Some(log) = self.threads.get_mut(next) {
            next += 1;
            for (thread_id, end) in log.read(&self.sessions, self.is_enclosed, visit).await {
                let share = if end.is_some() { MAIN_AGENT } else { &thread_id };
                if let Some(log) = self.add(&thread_id, share) {
                    log.ordinals.end = end.unwrap_or(u64::MAX);
                }
            }
        }
        let (main, subagents): (Vec<_>, Vec<_>) = self.threads.iter().partition(|log| log.share == MAIN_AGENT);
        tally.report_share(MAIN_AGENT, main.iter().fold(Usage::default(), |sum, log| sum.plus_tokens(log.spent)));
        for log in subagents {
            tally.report_share(&log.share, log.spent);
        }
    }

    /// `None` if the thread is already followed.
    fn add(&mut self, thread_id: &str, share: &str) -> Option<&mut Log> {
        if self.threads.len() > MAX_SUBAGENTS || self.threads.iter().any(|log| log.thread_id == thread_id) {
            return None;
        }
        let (thread_id, share) = (thread_id.to_owned(), share.to_owned());
        self.threads.push(Log {
            thread_id,
            share,
            reader: None,
            searches: 0,
            ordinals: 0..u64::MAX,
            spent: Usage::default(),
        });
        self.threads.last_mut()
    }
}

impl Log {
    /// Gives the threads that it names: subagents, and what it was forked from, with the ordinal of the fork.
    async fn read(&mut self, sessions: &Path, is_enclosed: bool, visit: &mut Visit<'_>) -> Vec<(String, Option<u64>)> {
        let mut named = Vec::new();
        if self.reader.is_none() && self.searches < MAX_SEARCHES {
            self.searches += 1;
            self.reader = find(sessions, &self.thread_id).await.map(|path| reader(path, is_enclosed));
        }
        let Some(mut reader) = self.reader.take_if(|_| !self.ordinals.is_empty()) else { return named };
        while reader
            .read_whole_lines(|line| self.read_line(line.unwrap_or_default(), &mut named, visit))
            .unwrap_or(false)
        {
            yield_now().await;
        }
        self.reader = Some(reader);
        named
    }

    fn read_line(&mut self, line: &str, named: &mut Vec<(String, Option<u64>)>, visit: &mut Visit<'_>) {
        let record: Record = fields_of(line);
        let in_range = record.ordinal.count().is_none_or(|ordinal| self.ordinals.contains(&ordinal));
        let Some(payload) = record.payload.as_ref().filter(|_| in_range) else { return };
        let mut name = |id, end| named.extend(short_id(id).filter(|_| named.len() < MAX_SUBAGENTS).map(|id| (id, end)));
        if record.kind.is("token_usage_record") {
            self.spent = self.spent.plus_tokens(exec_usage(payload.usage).unwrap_or_default());
        } else if record.kind.is("session_meta") {
            self.ordinals.start = payload.subagent_history_start_ordinal.count().unwrap_or(self.ordinals.start);
            if let Some(base) = payload.history_base.as_ref().filter(|_| self.share == MAIN_AGENT) {
                name(base.thread_id, Some(base.end_ordinal_exclusive.count().unwrap_or(u64::MAX)));
            }
        } else if let Some(item) = &payload.item {
            item.for_each_subagent(|id| name(id, None));
        }
        visit(&self.share, &record, payload);
    }
}

fn reader(path: PathBuf, is_enclosed: bool) -> RolloutReader {
    let reader = RolloutReader::new(path, DEFAULT_MAX_LINE_BYTES);
    if is_enclosed { reader.distrusting() } else { reader }
}

async fn find(sessions: &Path, thread_id: &str) -> Option<PathBuf> {
    for (count, entry) in rollout::entries(sessions, thread_id).take(rollout::MAX_ENTRIES).enumerate() {
        match entry {
            Entry::Rollout(path) => return Some(path),
            _ if count % ENTRIES_AT_A_TIME == 0 => yield_now().await,
            _ => {}
        }
    }
    None
}
