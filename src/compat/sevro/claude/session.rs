//! Which session a stream belongs to, and the files that Claude keeps for it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::frame::Frame;
pub use crate::agent::claude::record::Record as Entry;
use crate::compat::sevro::names::IDENTITY;
use crate::compat::sevro::observation::only;
use crate::compat::sevro::{MAX_STREAM_BYTES, records};
use crate::json::parse;
use crate::os;

/// Claude cuts a longer folder name here, and appends a hash.
const MAX_SLUG_LENGTH: usize = 200;

/// Whether the stream has results, all of this session. Background work gives one process several.
pub fn belongs_to(stream: &[u8], session_id: &str) -> bool {
    session_of(stream, is_result).is_some_and(|id| id == session_id)
}

pub fn is_result(frame: &Frame) -> bool {
    frame.kind.is("result")
}

/// The id that all the chosen frames agree on, in a stream of nothing but objects.
pub fn session_of(stream: &[u8], chosen: fn(&Frame) -> bool) -> Option<String> {
    let mut ids = HashSet::new();
    records::try_for_each(stream, |line| {
        let frame = parse::<Option<Frame>>(line).ok().flatten().ok_or(())?;
        if chosen(&frame) {
            ids.insert(IDENTITY.read(frame.session_id).ok_or(())?);
        }
        Ok::<_, ()>(())
    })
    .ok()?;
    only(ids)
}

/// Visits a session file's entries, each with its line. `None` if one is no object, or `visit` gave up.
pub fn for_each_entry(transcript: &str, mut visit: impl FnMut(Entry, &str) -> Option<()>) -> Option<()> {
    records::try_for_each(transcript.as_bytes(), |line| {
        parse(line).ok().flatten().and_then(|entry| visit(entry, line)).ok_or(())
    })
    .ok()
}

/// The folder that holds a workspace's sessions.
pub struct Project(PathBuf);

impl Project {
    pub fn find(config_dir: &Path, workspace: &Path) -> Option<Self> {
        let projects = os::real_path(config_dir).ok()?.join("projects");
        let slug_char = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
        let slug: String = os::real_path(workspace).ok()?.to_string_lossy().encode_utf16().map(slug_char).collect();
        if slug.len() <= MAX_SLUG_LENGTH {
            return Some(Self(projects.join(slug)));
        }
        let folders = fs::read_dir(projects).ok()?.flatten();
        only(folders.filter(|folder| folder.file_name().to_string_lossy().starts_with(&slug[..MAX_SLUG_LENGTH])))
            .map(|folder| Self(folder.path()))
    }

    pub fn transcript(&self, session_id: &str) -> Option<String> {
        read_unlinked(&self.0.join(format!("{session_id}.jsonl")))
    }

    pub fn subagents(&self, session_id: &str) -> PathBuf {
        self.0.join(session_id).join("subagents")
    }
}

/// A file's text, unless a link lies anywhere on its path.
pub fn read_unlinked(path: &Path) -> Option<String> {
    (os::real_path(path).ok()? == path).then(|| records::read_text(path, MAX_STREAM_BYTES))?
}
