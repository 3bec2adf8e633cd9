//! Finds what Git would later run outside the sandbox: the hooks and the configuration of the repositories in it.
//!
//! An earlier command may have written all that is read here. So a link or a pointer can only ever protect more.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use crate::os::{self, Links};

/// A repository is looked for this far below a writable folder, nearest first.
const MAX_DEPTH: usize = 4;
const MAX_FOLDERS: usize = 2000;
const MAX_CONFIG_BYTES: usize = 1024 * 1024;
const SKIPPED: [&str; 5] = ["node_modules", "target", "__pycache__", ".venv", "venv"];

const TRUSTED: [&str; 5] = ["hooks", "config", "config.worktree", "commondir", "gitdir"];

#[derive(Default)]
pub struct Repositories {
    /// Each has to stay where it is.
    pub git_folders: Vec<PathBuf>,
    /// They need not exist.
    pub trusted: Vec<PathBuf>,
}

impl Repositories {
    pub fn find_in(&mut self, root: &Path) {
        let (mut folders, mut seen) = (VecDeque::from([(root.to_owned(), 0)]), 0);
        while let Some((folder, depth)) = folders.pop_front() {
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                let name = entry.file_name();
                if name == ".git" {
                    self.add_work_tree(&folder);
                } else if depth < MAX_DEPTH
                    && seen < MAX_FOLDERS
                    && entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && !SKIPPED.iter().any(|it| name == *it)
                {
                    seen += 1;
                    folders.push_back((entry.path(), depth + 1));
                }
            }
        }
    }

    /// A folder that holds `HEAD` and `objects`, with those of its submodules and of its other work trees.
    pub fn add_git_folder(&mut self, git: &Path, work_tree: &Path) {
        let mut folders = vec![git.to_owned()];
        for _ in 0..MAX_FOLDERS {
            let Some(folder) = folders.pop() else { break };
            let children =
                |parent: PathBuf| fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path());
            if folder != git && !folder.join("HEAD").exists() {
                // A submodule's name can have slashes.
                folders.extend(children(folder).filter(|child| child.is_dir()));
                continue;
            }
            self.trusted.extend(TRUSTED.map(|name| folder.join(name)));
            self.trusted.extend(named_by_config(&folder, work_tree));
            folders.extend(["modules", "worktrees"].into_iter().flat_map(|name| children(folder.join(name))));
        }
        self.git_folders.push(git.to_owned());
    }

    fn add_work_tree(&mut self, folder: &Path) {
        let git = folder.join(".git");
        if git.is_dir() {
            return self.add_git_folder(&git, folder);
        }
        if let Some(target) = pointer(&git, "gitdir: ") {
            self.add_git_folder(&target, folder);
        }
        self.trusted.push(git);
    }
}

/// The repository that a linked work tree commits to. Only one that points back counts: a command can write a pointer.
pub fn repository_of_work_tree(folder: &Path) -> Option<PathBuf> {
    let own = pointer(&folder.join(".git"), "gitdir: ")?;
    let repository = own.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?;
    let points_back = pointer(&own.join("gitdir"), "")? == folder.join(".git");
    (points_back && repository.join("objects").is_dir()).then(|| repository.to_owned())
}

fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = String::from_utf8(os::read_regular(file, Links::Refuse, MAX_CONFIG_BYTES).ok()?).ok()?;
    file.parent()?.join(text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n'])).canonicalize().ok()
}

/// The folder of `core.hooksPath`, and the files that are included.
fn named_by_config(git: &Path, work_tree: &Path) -> Vec<PathBuf> {
    let bytes = os::read_regular(&git.join("config"), Links::Follow, MAX_CONFIG_BYTES).unwrap_or_default();
    let named = |line: &str| {
        let (key, value) = line.split_once('=')?;
        let value = value.trim().trim_matches('"');
        match key.trim().to_ascii_lowercase().as_str() {
            // Those would protect the whole work tree.
            _ if matches!(value, "" | "." | "/") => None,
            "hookspath" => Some(work_tree.join(value)),
            "path" => Some(git.join(value)),
            _ => None,
        }
    };
    String::from_utf8_lossy(&bytes).lines().filter_map(named).collect()
}
