//! Finds what Git would later run outside the sandbox: the hooks and the configuration of the repositories in it.
//!
//! An earlier command may have written all that is read here. So a link or a pointer can only ever protect more.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use crate::os::{self, Environment, Links};

/// A repository is looked for this far below a writable folder, nearest first.
const MAX_DEPTH: usize = 4;
const MAX_FOLDERS: usize = 2000;
const MAX_HOOKS: usize = 256;
const MAX_CONFIG_BYTES: usize = 1024 * 1024;
const SKIPPED: [&str; 5] = ["node_modules", "target", "__pycache__", ".venv", "venv"];

const TRUSTED: [&str; 5] = ["hooks", "config", "config.worktree", "commondir", "gitdir"];

pub struct Repositories {
    /// The user's own configuration, whose `core.hooksPath` holds for every repository.
    global: Vec<PathBuf>,
    /// Each has to stay where it is.
    pub git_folders: Vec<PathBuf>,
    /// They need not exist.
    pub trusted: Vec<PathBuf>,
}

pub struct WorkTree {
    /// The folder that it commits to.
    pub repository: PathBuf,
    /// Its part of that.
    pub own: PathBuf,
}

impl Repositories {
    pub fn new(env: &Environment) -> Self {
        let places = [("HOME", ".gitconfig"), ("HOME", ".config/git/config"), ("XDG_CONFIG_HOME", "git/config")];
        let global = places.into_iter().filter_map(|(name, rest)| Some(Path::new(env.get(name)?).join(rest))).collect();
        Self { global, git_folders: Vec::new(), trusted: Vec::new() }
    }

    pub fn find_in(&mut self, root: &Path) {
        if root.join("HEAD").is_file() && root.join("objects").is_dir() {
            self.add_git_folder(root, root.parent().unwrap_or(root));
        }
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
            let configs = self.global.iter().cloned().chain([folder.join("config")]);
            let named = configs.flat_map(|config| named_by_config(&config, work_tree));
            let trusted: Vec<_> = named.chain(TRUSTED.map(|name| folder.join(name))).collect();
            // A hook is often a link into the work tree.
            let hooks =
                trusted.iter().flat_map(|path| fs::read_dir(path).into_iter().flatten().flatten().take(MAX_HOOKS));
            let links = hooks.filter(|hook| hook.file_type().is_ok_and(|kind| kind.is_symlink()));
            self.trusted.extend(links.map(|hook| hook.path()));
            self.trusted.extend(trusted);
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

/// Only a repository that points back counts: a command can write a pointer.
pub fn linked_work_tree(folder: &Path) -> Option<WorkTree> {
    let own = pointer(&folder.join(".git"), "gitdir: ")?;
    let repository = own.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?;
    let points_back = pointer(&own.join("gitdir"), "")? == folder.join(".git");
    (points_back && repository.join("objects").is_dir())
        .then(|| WorkTree { repository: repository.to_owned(), own: own.clone() })
}

fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = String::from_utf8(os::read_regular(file, Links::Refuse, MAX_CONFIG_BYTES).ok()?).ok()?;
    file.parent()?.join(text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n'])).canonicalize().ok()
}

/// The folder of `core.hooksPath`, and the files that are included.
fn named_by_config(config: &Path, work_tree: &Path) -> Vec<PathBuf> {
    let bytes = os::read_regular(config, Links::Follow, MAX_CONFIG_BYTES).unwrap_or_default();
    let named = |line: &str| {
        let (key, value) = line.split_once('=')?;
        let quoted = value.trim().strip_prefix('"').and_then(|rest| rest.split('"').next());
        let value = quoted.or_else(|| value.split(['#', ';']).next().map(str::trim))?;
        match key.trim().to_ascii_lowercase().as_str() {
            // Those would protect the whole work tree.
            _ if matches!(value, "" | "." | "/") => None,
            // Husky's hooks in `.husky/_` run those in the folder above.
            "hookspath" => Some(work_tree.join(value.strip_suffix("/_").unwrap_or(value))),
            "path" => Some(config.parent()?.join(value)),
            _ => None,
        }
    };
    String::from_utf8_lossy(&bytes).lines().filter_map(named).collect()
}
