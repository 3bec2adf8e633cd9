//! The files as a sandbox sees them. The rule for the nearest folder above a path holds for that path.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::error::SandboxError;
use super::git::{self, Repositories};
use super::policy::Policy;
use super::secrets;
use crate::os::Environment;

/// The sandbox has its own of each, or none that could be written.
const SYSTEM_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Read,
    Write,
    Hide,
    /// Read-only within a writable folder, because Git or the host trusts it.
    Protect,
}

/// Its paths exist. They have no links, but for the last part of a pin.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub cwd: PathBuf,
    /// A folder comes before all that is in it. Whatever has no rule is read-only.
    pub rules: BTreeMap<PathBuf, Rule>,
    /// What could be renamed or replaced in order to get round a rule.
    pub pins: BTreeSet<PathBuf>,
    pub pipes: Vec<PathBuf>,
}

impl View {
    /// `cwd` has no links.
    pub fn resolve(policy: &Policy, cwd: PathBuf, env: &Environment) -> Result<Self, SandboxError> {
        if let Some(view) = &policy.resolved {
            return Ok(Self { cwd, ..Self::clone(view) });
        }
        let mut view = Self { cwd, ..Self::default() };
        refuse_planted_links(policy, &view.cwd)?;
        let given = |option, path: &Path| {
            let path = policy.locate(path, &view.cwd);
            path.canonicalize().map(|real| (path.clone(), real)).map_err(|source| SandboxError::Path {
                option,
                path,
                source,
            })
        };
        let all =
            |option, paths: &[PathBuf]| paths.iter().map(|path| given(option, path)).collect::<Result<Vec<_>, _>>();
        let written = all("sandbox.write", policy.write.as_deref().unwrap_or(&[PathBuf::from(".")]))?;
        let (read, pipes) = (all("sandbox.read", &policy.read)?, all("the sandbox", &policy.pipes)?);
        let hidden = all("sandbox.hide", &policy.hide)?;

        view.pipes = pipes.into_iter().map(|(_, real)| real).collect();
        let mut usual = secrets::usual_places([&policy.host_env, env]);
        usual.retain(|path| !policy.private_folder.as_ref().is_some_and(|own| path.starts_with(own)));
        let usual: Vec<_> = usual.into_iter().filter_map(|path| Some((path.clone(), real_if_there(&path)?))).collect();
        // A usual place that is a link to the whole home, or to the root, hides too much to be meant.
        view.rules.extend(
            usual
                .iter()
                .filter(|(path, real)| !path.starts_with(real) || path == real)
                .map(|(_, real)| (real.clone(), Rule::Hide)),
        );
        for (paths, rule) in [(&read, Rule::Read), (&written, Rule::Write), (&hidden, Rule::Hide)] {
            paths.iter().try_for_each(|(_, real)| view.add(real, rule, &hidden))?;
        }
        if view.nearest(&view.cwd).is_some_and(|(folder, rule)| rule == Rule::Hide && folder != view.cwd) {
            view.rules.insert(view.cwd.clone(), Rule::Read);
        }
        for folder in view.pipes.iter().filter_map(|pipe| pipe.parent()) {
            if folder.parent().is_some_and(|outer| view.rule_for(outer) == Rule::Write) {
                view.rules.insert(folder.to_owned(), Rule::Protect);
            }
        }
        view.protect_git(written.iter().map(|(_, real)| real.as_path()), &policy.host_env);
        hidden.iter().chain(&usual).for_each(|(path, _)| view.pin_links(path));
        view.simplify();
        Ok(view)
    }

    pub fn rule_for(&self, path: &Path) -> Rule {
        self.nearest(path).map_or(Rule::Read, |(_, rule)| rule)
    }

    pub fn nearest<'a>(&self, path: &'a Path) -> Option<(&'a Path, Rule)> {
        path.ancestors().find_map(|folder| Some((folder, *self.rules.get(folder)?)))
    }

    fn add(&mut self, real: &Path, rule: Rule, hidden: &[(PathBuf, PathBuf)]) -> Result<(), SandboxError> {
        let option = match rule {
            Rule::Write => "sandbox.write, whose default is cwd,",
            Rule::Hide => "sandbox.hide",
            _ => "sandbox.read",
        };
        let is_system = SYSTEM_FOLDERS.iter().any(|folder| real.starts_with(folder))
            && (!real.starts_with("/dev/shm") || real == Path::new("/dev/shm"));
        let flaw = match rule {
            _ if real.parent().is_none() => "it is the root of all files",
            _ if is_system => "the sandbox has its own /dev, /proc and /sys",
            Rule::Read | Rule::Write if hidden.iter().any(|(_, other)| other == real) => "sandbox.hide has it too",
            _ => {
                self.rules.insert(real.to_owned(), rule);
                return Ok(());
            }
        };
        Err(SandboxError::Invalid(format!("{option} cannot have {}: {flaw}", real.display())))
    }

    fn protect_git<'a>(&mut self, roots: impl Iterator<Item = &'a Path>, env: &Environment) {
        let mut found = Repositories::new(env);
        for root in roots {
            found.find_in(root);
            let Some(git::WorkTree { repository, own }) = git::linked_work_tree(root) else { continue };
            found.add_git_folder(&repository, root);
            // What the caller says of the repository stands.
            if self.nearest(&repository).is_none() {
                let others = repository.join("worktrees");
                self.rules.extend([(repository, Rule::Write), (others, Rule::Protect), (own, Rule::Write)]);
            }
        }
        for path in &found.trusted {
            // The caller may name one as writable.
            if let Some(real) = real_if_there(path).filter(|real| self.rule_for(real) == Rule::Write) {
                self.rules.entry(real).or_insert(Rule::Protect);
            }
            self.pin_links(path);
        }
        found.git_folders.iter().for_each(|path| self.pin_links(path));
    }

    /// Pins each link on the way to a path, which could otherwise be made to lead elsewhere.
    fn pin_links(&mut self, path: &Path) {
        if path.symlink_metadata().is_err() {
            return;
        }
        for link in path.ancestors().filter(|step| step.is_symlink()) {
            let place =
                link.parent().and_then(real_if_there).zip(link.file_name()).map(|(folder, name)| folder.join(name));
            self.pins.extend(place);
        }
    }

    /// Drops the rules and pins that change nothing, and pins the folders on the way to the others.
    fn simplify(&mut self) {
        for (path, rule) in std::mem::take(&mut self.rules) {
            // A rule to read changes something within /tmp, which a backend may replace.
            if !matches!(
                (self.nearest(&path), rule),
                (Some((_, Rule::Hide)), Rule::Hide) | (Some((_, Rule::Write)), Rule::Write)
            ) {
                self.rules.insert(path, rule);
            }
        }
        let guarded = self
            .rules
            .keys()
            .flat_map(|path| path.ancestors().skip(1))
            .chain(self.pins.iter().flat_map(|pin| pin.ancestors()));
        let is_loose = |step: &&Path| !self.rules.contains_key(*step) && self.rule_for(step) == Rule::Write;
        self.pins = guarded.filter(is_loose).map(PathBuf::from).collect();
    }
}

/// A link where commands write may be an earlier command's, and would open whatever it leads to.
pub fn refuse_planted_links(policy: &Policy, cwd: &Path) -> Result<(), SandboxError> {
    let (write, locate) = (policy.write.as_deref().unwrap_or_default(), |path: &PathBuf| policy.locate(path, cwd));
    let mut roots: Vec<_> = write.iter().filter_map(|path| real_if_there(&locate(path))).collect();
    roots.extend(cwd.parent().map(|_| cwd.to_owned()));
    let is_in_a_root = |folder: PathBuf| roots.iter().any(|root| folder.starts_with(root));
    let is_planted =
        |step: &&Path| step.is_symlink() && step.parent().and_then(real_if_there).is_some_and(is_in_a_root);
    for (option, paths) in [("sandbox.write", write), ("sandbox.read", &policy.read)] {
        for path in paths.iter().map(locate) {
            // With a final slash, a link would be followed.
            if let Some(link) = path.components().collect::<PathBuf>().ancestors().find(is_planted) {
                return Err(SandboxError::Invalid(format!(
                    "{option} cannot have {}: {} is a link that a command may have made. Give the path that it leads to",
                    path.display(),
                    link.display()
                )));
            }
        }
    }
    Ok(())
}

/// What cannot be looked at from here cannot be from the sandbox either.
fn real_if_there(path: &Path) -> Option<PathBuf> {
    // Most are absent, and this is much quicker than resolving them.
    path.try_exists().ok().filter(|exists| *exists)?;
    path.canonicalize().ok()
}
