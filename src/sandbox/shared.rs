//! One sandbox for several trees, such as a shell's lines and jobs.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::entry;
use super::error::SandboxError;
use super::policy::{Backend, Confinement, Policy};
use super::view::View;
use crate::os;
use crate::process::{self, Control, PrivateFolder, Reason, Settings, Signal, StartError};

/// Dropping it ends the sandbox.
#[derive(Debug)]
pub enum SharedSandbox {
    /// This tree has no command. It holds the namespaces open, and all that is in them dies with it.
    Held(Control),
    /// Each tree is confined by itself, under the same rules. This folder stands in for a common /tmp.
    Repeated(Mutex<Option<PrivateFolder>>),
}

impl SharedSandbox {
    /// Changes `settings`, so that every tree that is started with them is in this sandbox. Their `cwd` has no links.
    /// A private folder, if one is needed, is made in `tmp`.
    pub async fn open(mut policy: Policy, settings: &mut Settings, tmp: &Path) -> Result<Self, StartError> {
        let backend = entry::choose(&policy).await?;
        policy.backends = vec![backend];
        if backend == Backend::Namespaces {
            settings.sandbox = Some(resolve_once(policy, settings).await?);
            let (holder, entry) = process::hold_sandbox(settings).await?;
            settings.sandbox = Some(Confinement::Shared(entry));
            return Ok(Self::Held(holder));
        }
        let folder = PrivateFolder::create(tmp, "hostrun-tmp-")?;
        policy.write.get_or_insert_with(|| vec![".".into()]).push(folder.path().to_owned());
        settings.env.set("TMPDIR", folder.path());
        settings.folders.push(folder.hold());
        settings.sandbox = Some(resolve_once(policy, settings).await?);
        Ok(Self::Repeated(Mutex::new(Some(folder))))
    }

    /// Kills what is left of the trees whose keepers have died, which no limit would count any more. Returns false if
    /// this sandbox has no hold on them.
    pub fn kill_strays(&self) -> bool {
        let Self::Held(holder) = self else { return false };
        holder.signal(Signal::KILL);
        true
    }

    /// Call it when the trees have finished.
    pub async fn close(&self) {
        match self {
            Self::Held(holder) => {
                holder.kill(Reason::Stopped);
                holder.finished().await;
            }
            Self::Repeated(folder) => {
                let folder = folder.lock().take();
                if let Some(folder) = folder {
                    folder.close().await;
                }
            }
        }
    }
}

/// A later tree may have another directory, and an earlier one may have put a link where the policy has a path.
async fn resolve_once(mut policy: Policy, settings: &Settings) -> Result<Confinement, SandboxError> {
    let (cwd, env) = (settings.cwd.clone().unwrap_or_default(), settings.env.clone());
    let resolved = os::on_own_thread(move || {
        policy.resolved = Some(Arc::new(View::resolve(&policy, cwd, &env)?));
        Ok(Confinement::Own(Arc::new(policy)))
    });
    resolved.await.map_err(SandboxError::system("start a thread"))?
}
