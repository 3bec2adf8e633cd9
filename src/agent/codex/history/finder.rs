//! Finds another thread's rollout: beside the one that names it, or under another day in the same home.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::agent::codex::rollout::{self, Entry};

pub struct Finder {
    folder: Option<PathBuf>,
    /// Searched with all that is in them.
    roots: Vec<PathBuf>,
    /// Of all searches together, since one that fails has walked the whole home.
    entries_left: usize,
    /// The threads that have been looked for, or read.
    pub asked: HashSet<String>,
}

impl Finder {
    pub fn beside(rollout: Option<&Path>) -> Self {
        let folder = rollout.and_then(Path::parent);
        let roots = folder.map(roots_of).unwrap_or_default();
        Self { folder: folder.map(Path::to_owned), roots, entries_left: rollout::MAX_ENTRIES, asked: HashSet::new() }
    }

    pub fn find(&mut self, thread_id: &str) -> Option<PathBuf> {
        let suffix = format!("-{thread_id}.jsonl");
        let listing = self.folder.as_ref()?.read_dir().into_iter().flatten().flatten();
        let beside = listing.map(|entry| entry.file_name().to_string_lossy().ends_with(&suffix).then(|| entry.path()));
        let further = self.roots.iter().flat_map(|root| rollout::entries(root, thread_id));
        let further = further.map(|entry| if let Entry::Rollout(path) = entry { Some(path) } else { None });
        beside.chain(further).take(self.entries_left).inspect(|_| self.entries_left -= 1).flatten().next()
    }
}

/// Only folders that are laid out as Codex does it: any other may be the whole disk.
fn roots_of(folder: &Path) -> Vec<PathBuf> {
    let is_number =
        |path: &Path| path.file_name().and_then(|name| name.to_str()).is_some_and(|name| name.parse::<u16>().is_ok());
    let root = if folder.ancestors().take(3).all(is_number) { folder.ancestors().nth(3) } else { None };
    match root.unwrap_or(folder) {
        root if root.ends_with("sessions") || root.ends_with("archived_sessions") => {
            ["sessions", "archived_sessions"].map(|name| root.with_file_name(name)).into()
        }
        _ => root.and(folder.ancestors().nth(2)).into_iter().flat_map(years_beside).collect(),
    }
}

fn years_beside(year: &Path) -> Vec<PathBuf> {
    let number = year.file_name().and_then(|name| name.to_str()?.parse::<u16>().ok()).unwrap_or_default();
    [number, number.saturating_sub(1), number.saturating_add(1)].map(|it| year.with_file_name(it.to_string())).into()
}
