//! Decides what a tool may do without asking. Every permission request of every agent passes through here.

use std::path::{Component, Path, PathBuf, Prefix};

use super::isolation::Boundary;
use super::options::{Access, AgentOptions};
use super::permission::{Action, ActionKind, Concern, Decision};
use crate::os;

const LEAVES_SANDBOX: &str = "Not permitted: this run is isolated, and that would reach outside its sandbox.";
const WRITES_OUTSIDE: &str =
    "Not permitted: this run is isolated, and may change only ordinary files of its workspace.";
const READS_HIDDEN: &str = "Not permitted: this run is isolated, and may not read that path.";
const READ_ONLY: &str = "Not permitted: this run has 'read' access, so its workspace is read-only.";

#[derive(Debug)]
pub struct Gate {
    pub access: Access,
    /// Without symbolic links.
    pub workspace: PathBuf,
    /// Further folders with the same access, without links too.
    pub directories: Vec<PathBuf>,
    /// An isolated run's.
    pub boundary: Option<Boundary>,
    /// The whole CLI is in hostrun's sandbox, which holds whatever is allowed here.
    pub is_enclosed: bool,
}

impl Gate {
    pub fn new(options: &AgentOptions, workspace: &Path) -> Self {
        let is_enclosed = options.enclosure().is_some();
        Self {
            access: if is_enclosed && !options.asks_within_enclosure() { Access::Full } else { options.access },
            workspace: workspace.to_owned(),
            directories: options.directories.clone(),
            boundary: None,
            is_enclosed,
        }
    }

    /// `None` if the action goes beyond `access`, and is the caller's to decide.
    pub fn rule(&self, action: &Action, concern: Concern) -> Option<Decision> {
        let allowed = || self.is_within_access(action, concern).then_some(Decision::Allow { updated_input: None });
        self.veto(action).or_else(allowed)
    }

    /// Isolation outranks `access` and the caller. It is needed because a CLI runs its file tools itself, or runs what
    /// was approved without its sandbox.
    pub fn veto(&self, action: &Action) -> Option<Decision> {
        if self.is_enclosed {
            // The caller is not asked for what it cannot grant.
            let is_futile = (self.access, action.kind) == (Access::Read, ActionKind::Edit)
                && self.writes_only(action, |real| self.is_inside(real));
            return is_futile.then(|| Decision::Deny { message: READ_ONLY.to_owned() });
        }
        let boundary = self.boundary.as_ref()?;
        // A CLI trims a path, and may have another directory than the workspace by now.
        let is_hidden =
            |path: &String| self.workspace.join(path.trim()).canonicalize().is_ok_and(|real| boundary.is_hidden(&real));
        let is_absolute = || action.paths.iter().all(|path| Path::new(path).is_absolute());
        let message = match action.kind {
            ActionKind::Granted => return None,
            _ if !action.stays_confined => LEAVES_SANDBOX,
            ActionKind::Read if action.paths.iter().any(is_hidden) => READS_HIDDEN,
            ActionKind::Edit if !(is_absolute() && self.writes_only(action, |real| boundary.may_write(real))) => {
                WRITES_OUTSIDE
            }
            _ => return None,
        };
        Some(Decision::Deny { message: message.to_owned() })
    }

    /// The answer to a request that goes beyond `access`, when there is nobody to ask.
    pub fn refusal(&self) -> Decision {
        let access = self.access.name();
        Decision::Deny { message: format!("Not permitted: this run has '{access}' access, and nobody can be asked.") }
    }

    fn is_within_access(&self, action: &Action, concern: Concern) -> bool {
        match (self.access, action.kind) {
            (Access::Full, kind) => kind != ActionKind::Question,
            (_, ActionKind::Granted) => true,
            _ if action.paths.iter().any(|path| self.is_on_another_share(Path::new(path.trim()))) => false,
            (_, ActionKind::Read) => self.is_enclosed || concern != Concern::Other,
            // The CLI's own check also passes the further folders of the user's settings.
            (Access::Edit, ActionKind::Edit) => {
                (self.is_enclosed || concern == Concern::None) && self.writes_only(action, |real| self.is_inside(real))
            }
            _ => false,
        }
    }

    /// On Windows, even to look at such a path is to log in to its server, or to open a device.
    pub fn is_on_another_share(&self, path: &Path) -> bool {
        let Some(share @ Component::Prefix(prefix)) = path.components().next() else { return false };
        !matches!(prefix.kind(), Prefix::Disk(_))
            && !self.directories.iter().chain([&self.workspace]).any(|folder| folder.starts_with(share))
    }

    fn is_inside(&self, real: &Path) -> bool {
        self.directories.iter().chain([&self.workspace]).any(|folder| real.starts_with(folder))
    }

    /// False too for a path that a CLI could read otherwise than the system does.
    fn writes_only(&self, action: &Action, is_permitted: impl Fn(&Path) -> bool) -> bool {
        let lands_well = |text: &String| {
            let path = self.workspace.join(text);
            // We do not know what stood there.
            !text.contains("[redacted]")
                && !text.ends_with(|c: char| c.is_whitespace() || c == '\u{feff}')
                && !path.components().any(|part| part == Component::ParentDir)
                && os::destination(&path).is_some_and(|real| is_permitted(&real))
        };
        !action.paths.is_empty() && action.paths.iter().all(lands_well)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn under_isolation_only_actions_that_stay_inside_pass() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        fs::create_dir_all(at("work/key")).unwrap();
        fs::write(at("work/cli"), "").unwrap();
        os::symlink(root.path(), at("work/out")).unwrap();
        os::symlink(at("absent"), at("work/dangling")).unwrap();
        let mut boundary = Boundary::new(&at("work"), &at("work/cli"), Vec::new()).unwrap();
        boundary.hide("a path", &at("work/key")).unwrap();
        let gate = Gate {
            access: Access::Full,
            workspace: boundary.workspace.clone(),
            directories: Vec::new(),
            boundary: Some(boundary),
            is_enclosed: false,
        };
        let passes = |kind, paths: &[PathBuf]| {
            let paths = paths.iter().map(|path| path.display().to_string()).collect();
            gate.veto(&Action { kind, paths, stays_confined: true }).is_none()
        };

        assert!(passes(ActionKind::Edit, &[at("work/new/file"), at("work/b")]));
        let outside = ["x", "work2/x", "work/new/../../x", "work/out/x", "work/dangling", "work/dangling "];
        for path in outside.into_iter().chain(["work/key/x", "work/.git/config", "work/cli"]) {
            assert!(!passes(ActionKind::Edit, &[at("work/a"), at(path)]), "{path}");
        }
        assert!(!passes(ActionKind::Edit, &["~/x".into()]));
        assert!(!passes(ActionKind::Edit, &[]));
        assert!(!passes(ActionKind::Read, &["out/work/key".into()]));
        assert!(passes(ActionKind::Execute, &[]));
        assert!(gate.veto(&Action::default()).is_some());
    }
}
