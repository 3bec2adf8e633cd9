//! Checks a command's output against the skill file that it claims to have read, and adds up the parts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::read_command::ReadCommand;
use super::rollout::Item;
use crate::compat::sevro::names::SKILL_NAME;
use crate::compat::sevro::observation::Skills;
use crate::compat::sevro::records;
use crate::os;

pub const SKILL_FILE: &str = "SKILL.md";
const MAX_SKILL_BYTES: usize = 1024 * 1024;

/// The folders whose children are skills, as real paths.
pub struct SkillFolders {
    pub workspace: PathBuf,
    folders: Vec<PathBuf>,
}

impl SkillFolders {
    pub fn new(workspace: &Path, plugin_roots: &[PathBuf]) -> Self {
        let workspace = os::real_path(workspace).unwrap_or_else(|_| workspace.to_owned());
        let folders = plugin_roots.iter().map(|root| root.join("skills")).chain([workspace.join(".agents/skills")]);
        Self { folders: folders.collect(), workspace }
    }

    fn open(&self, path: &Path) -> Option<SkillFile> {
        let folder = path.parent().filter(|_| path.ends_with(SKILL_FILE))?;
        let name = folder.file_name()?.to_str().filter(|name| SKILL_NAME.fits(name))?;
        self.folders.iter().find(|known| folder.parent() == Some(known))?;
        let text = records::read_text(path, MAX_SKILL_BYTES)?;
        (text.starts_with("---\n") && text.contains(&format!("\nname: {name}\n"))).then(|| SkillFile {
            name: name.to_owned(),
            lines_seen: vec![false; text.lines().count()],
            text,
        })
    }
}

struct SkillFile {
    name: String,
    text: String,
    lines_seen: Vec<bool>,
}

/// How much of each skill the model has been shown.
pub struct Coverage<'a> {
    folders: &'a SkillFolders,
    files: HashMap<PathBuf, SkillFile>,
    /// Those shown whole.
    pub skills: Skills,
    /// Something may have been read that cannot be verified.
    pub has_gap: bool,
}

impl<'a> Coverage<'a> {
    pub fn new(folders: &'a SkillFolders) -> Self {
        Self { folders, files: HashMap::new(), skills: Skills::default(), has_gap: false }
    }

    /// Takes a finished command that mentions a skill file. Gives the file, and its skill, if all of it is now seen.
    pub fn add(&mut self, command: &str, cwd: &Path, execution: &Item) -> Option<(PathBuf, String)> {
        let path = self.verify(command, cwd, execution);
        self.has_gap |= path.is_none();
        let file = self.files.get(path.as_ref()?).filter(|file| !file.lines_seen.contains(&false))?;
        self.skills.add(&file.name);
        Some((path?, file.name.clone()))
    }

    /// Makes the next read of this file count as a new one.
    pub fn forget(&mut self, path: &Path) {
        self.files.remove(path);
    }

    pub fn is_complete(&self) -> bool {
        !self.has_gap && self.files.values().all(|file| !file.lines_seen.contains(&false))
    }

    fn verify(&mut self, command: &str, cwd: &Path, execution: &Item) -> Option<PathBuf> {
        execution.exit_code.number().filter(|_| execution.status.is("completed"))?;
        let output = execution.aggregated_output.text()?;
        let ReadCommand { path, lines } = ReadCommand::parse(command)?;
        let path = os::real_path(cwd.join(path)).ok()?;
        if !self.files.contains_key(&path) {
            self.files.insert(path.clone(), self.folders.open(&path)?);
        }
        let file = self.files.get_mut(&path)?;

        let (skipped, last) = (lines.start() - 1, file.lines_seen.len().min(*lines.end()));
        let span: String = file.text.split_inclusive('\n').take(last).skip(skipped).collect();
        if span.is_empty() || !output.contains(&span) {
            return None;
        }
        file.lines_seen[skipped..last].fill(true);
        Some(path)
    }
}
