//! Stands in for a private /tmp, in a backend that cannot mount one.

use std::path::{Path, PathBuf};

use super::entry::Subject;
use super::environment;
use super::error::SandboxError;
use super::policy::Policy;
use super::view::{Rule, View};
use crate::os;
use crate::process::{PrivateFolder, StartError};

const TMP: &str = "/tmp";

/// Hides the host's /tmp, where other sandboxes have their folders, and gives the command a folder of its own.
pub fn provide(policy: &Policy, view: &mut View, subject: &mut Subject) -> Result<PrivateFolder, SandboxError> {
    if let Ok(shared) = Path::new(TMP).canonicalize() {
        cover(view, &shared, subject.program);
    }
    let folder = create(policy)?;
    view.rules.insert(folder.path().to_owned(), Rule::Write);
    environment::point_to_writable(subject.env, folder.path(), |path| {
        path.ancestors().find_map(|it| it.canonicalize().ok()).is_some_and(|real| view.rule_for(&real) == Rule::Write)
    });
    Ok(folder)
}

pub fn create(policy: &Policy) -> Result<PrivateFolder, SandboxError> {
    // A container's own files may all be read-only.
    let other = policy.host_env.get("TMPDIR").filter(|_| !os::is_writable(Path::new(TMP)));
    PrivateFolder::create(other.unwrap_or(TMP.as_ref()), "hostrun-tmp-").map_err(|error| match error {
        StartError::NoFolder { parent, source } => {
            SandboxError::system(&format!("make its temporary folder in {}", parent.display()))(source)
        }
        StartError::System { action, source } => SandboxError::system(action)(source),
        error => SandboxError::Unavailable(error.to_string()),
    })
}

/// Hides a folder that the policy says nothing about, but for the command's own directory and file.
pub fn cover(view: &mut View, folder: &Path, program: Option<&Path>) {
    if view.nearest(folder).is_some() {
        return;
    }
    let program = program.and_then(|program| view.cwd.join(program).canonicalize().ok());
    let own: Vec<PathBuf> = [view.cwd.clone()].into_iter().chain(program).collect();
    for path in own {
        if path.starts_with(folder) && view.nearest(&path).is_none() {
            view.rules.insert(path, Rule::Read);
        }
    }
    view.rules.insert(folder.to_owned(), Rule::Hide);
}
