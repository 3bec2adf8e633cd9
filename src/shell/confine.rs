//! Puts all of a shell's trees into one sandbox.

use super::line_files::LineFiles;
use super::{Options, ShellError};
use crate::process::StartError;
use crate::sandbox::{Confinement, Policy, SharedSandbox};

/// `None` if no sandbox was asked for. The files are made first, since a sandbox cannot be shown more of them later.
pub async fn confine(options: &mut Options) -> Result<Option<(SharedSandbox, LineFiles)>, ShellError> {
    let Options { root, tmp, private_tmp, settings, .. } = options;
    let Some(Confinement::Own(policy)) = &settings.sandbox else { return Ok(None) };
    let mut policy = Policy::clone(policy);
    // A link on the way may lie where the sandbox does not see it.
    *root = root.join(".").canonicalize().map_err(|source| StartError::BadCwd { path: root.clone(), source })?;
    settings.cwd = Some(root.clone());
    if *private_tmp {
        // The sandbox then names its own.
        settings.env.remove("TMPDIR");
    }

    let files = LineFiles::create(tmp)?;
    policy.read.push(files.folder.path().to_owned());
    policy.pipes.push(files.channel.path().to_owned());
    match SharedSandbox::open(policy, settings).await {
        Ok(sandbox) => Ok(Some((sandbox, files))),
        Err(error) => {
            files.folder.close().await;
            Err(error.into())
        }
    }
}
