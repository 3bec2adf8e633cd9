//! A thread's rollout as ordered records, if there is exactly one and it is sound.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::InvokedSkill;
use crate::agent::codex::rollout::{self, Entry, Record as Line, RolloutReader};
pub use crate::agent::codex::rollout::{Item, Payload};
use crate::compat::sevro::names::THREAD_ID;
use crate::compat::sevro::{MAX_CALLS, MAX_STREAM_BYTES, records};
use crate::json::{Json, fields_of, shape};

const MAX_FOLDER_ENTRIES: usize = 1024;
const MAX_LINES: usize = 10_000;

shape! {
    /// One part of a message.
    pub struct Part<'a> { kind = "type": Json<'a>, text: Json<'a> }
}

/// Why a thread has no rollout to go by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    Unavailable,
    Ambiguous,
    Partial,
}

pub struct Rollout {
    lines: Vec<String>,
    has_more: bool,
}

impl Rollout {
    pub fn find(home: &Path, thread_id: &str) -> Result<Self, Missing> {
        if !THREAD_ID.fits(thread_id) {
            return Err(Missing::Partial);
        }
        let path = match &*files_of(&home.join("sessions"), thread_id)? {
            [] => return Err(Missing::Unavailable),
            [path] => path.clone(),
            _ => return Err(Missing::Ambiguous),
        };
        let (mut lines, mut bytes, mut has_more) = (Vec::new(), 0_usize, true);
        let mut reader = RolloutReader::new(path, MAX_STREAM_BYTES);
        while has_more {
            let read = reader.read(|line| {
                bytes = bytes.saturating_add(line.map_or(usize::MAX, |line| line.len() + 1));
                lines.extend(
                    line.filter(|line| lines.len() <= MAX_LINES && !records::is_blank(line)).map(str::to_owned),
                );
            });
            has_more = read.ok().filter(|_| bytes <= MAX_STREAM_BYTES).ok_or(Missing::Partial)?;
        }
        Ok(Self { has_more: lines.drain(lines.len().min(MAX_LINES)..).count() > 0, lines })
    }

    /// What this thread itself did. A forked subagent's file begins with a copy of its parent's records.
    pub fn history(&self) -> History<'_> {
        let mut history = History { records: Vec::new(), is_sound: !self.has_more && !self.lines.is_empty() };
        let (mut previous, mut own_start, mut calls) = (None, None, 0);
        for line in &self.lines {
            let Line { ordinal, payload, .. } = fields_of(line);
            let (Some(ordinal), Some(payload)) = (ordinal.count().filter(|&next| Some(next) > previous), payload)
            else {
                history.is_sound = false;
                continue;
            };
            previous = Some(ordinal);
            if ordinal < *own_start.get_or_insert(payload.subagent_history_start_ordinal.count().unwrap_or(0)) {
                continue;
            }
            calls += usize::from(payload.is_call());
            if calls > MAX_CALLS {
                history.is_sound = false;
                break;
            }
            history.records.push(Record { ordinal, payload });
        }
        history
    }

    /// Whether Codex put this very file before the model. A folder's name need not be its skill's, so both must match.
    pub fn shows_injection(&self, skill: &InvokedSkill) -> bool {
        let heading = format!("<skill>\n<name>{}</name>\n<path>", skill.mention);
        let is_injection = |text: &str| {
            let path = text.strip_prefix(&heading).and_then(|rest| rest.split_once("</path>"));
            path.is_some_and(|(path, _)| crate::os::real_path(path).is_ok_and(|path| path == skill.file))
        };
        let payloads = self.lines.iter().filter_map(|line| fields_of::<Line>(line).payload);
        payloads
            .filter(|payload| payload.kind.is("message") && payload.role.is("user"))
            .any(|message| is_injection(&joined_text(message.content, "input_text")))
    }
}

fn files_of(root: &Path, thread_id: &str) -> Result<Vec<PathBuf>, Missing> {
    match root.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => {}
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(Missing::Unavailable),
        _ => return Err(Missing::Partial),
    }
    let file = |(count, entry)| match entry {
        _ if count == MAX_FOLDER_ENTRIES => Some(Err(Missing::Partial)),
        Entry::Rollout(path) => Some(Ok(path)),
        Entry::Doubtful => Some(Err(Missing::Partial)),
        Entry::Other => None,
    };
    rollout::entries(root, thread_id).enumerate().filter_map(file).collect()
}

pub struct Record<'a> {
    pub ordinal: u64,
    pub payload: Payload<'a>,
}

#[derive(Default)]
pub struct History<'a> {
    pub records: Vec<Record<'a>>,
    /// No line was damaged, out of order or past a limit.
    pub is_sound: bool,
}

impl<'a> History<'a> {
    pub fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Record<'a>> {
        self.records.iter().filter(move |record| record.payload.kind.is(kind))
    }

    /// The completed items of one type.
    pub fn items(&self, kind: &'static str) -> impl Iterator<Item = (&Record<'a>, &Item<'a>)> {
        let items = self.of_kind("item_completed").filter_map(|record| Some((record, record.payload.item.as_ref()?)));
        items.filter(move |(_, item)| item.kind.is(kind))
    }

    pub fn outputs_of(&self, call_id: &str) -> impl Iterator<Item = &Record<'a>> {
        self.of_kind("function_call_output").filter(move |record| record.payload.call_id.is(call_id))
    }
}

impl Payload<'_> {
    pub fn is_call(&self) -> bool {
        self.kind.is("function_call") || self.kind.is("custom_tool_call")
    }

    /// Whether this calls one of the named subagent tools.
    pub fn collaborates(&self, tools: &[&str]) -> bool {
        self.kind.is("function_call")
            && self.namespace.is("collaboration")
            && tools.iter().any(|tool| self.name.is(tool))
    }
}

/// The text of a message's parts of one type.
pub fn joined_text(content: Json, kind: &str) -> String {
    let mut text = String::new();
    content.for_each_element(|part| {
        text.extend(part.read::<Option<Part>>().filter(|part| part.kind.is(kind)).and_then(|part| part.text.text()));
    });
    text
}
