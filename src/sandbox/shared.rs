//! One sandbox for several trees, such as a shell's lines and jobs.

use std::sync::Arc;

use super::entry::{self, Entry, Subject};
use super::policy::{Backend, Confinement, Policy};
use crate::process::{self, Control, Reason, Settings, Signal, StartError};

/// Dropping it ends the sandbox.
#[derive(Debug)]
pub enum SharedSandbox {
    /// This tree has no command. It holds the namespaces open, and all that is in them dies with it.
    Held(Control),
    /// Each tree is confined by itself, with this entry's rules, temporary folder and proxy.
    Repeated(Arc<Entry>),
}

impl SharedSandbox {
    /// Changes `settings`, so that every tree that is started with them is in this sandbox. Their `cwd` has no links.
    ///
    /// The paths are resolved once: a later tree may have another directory, and an earlier one may have made links.
    pub async fn open(mut policy: Policy, settings: &mut Settings) -> Result<Self, StartError> {
        let cwd = settings.cwd.clone().unwrap_or_default();
        let (backend, view) = entry::choose(&Arc::new(policy.clone()), cwd.clone(), &settings.env).await?;
        if backend != Backend::Namespaces {
            let subject = Subject { program: None, cwd, env: &mut settings.env, stdio: &[] };
            let entry = Arc::new(entry::prepare(backend, &policy, view, subject).await?);
            settings.folders.extend(entry.folder());
            settings.sandbox = Some(Confinement::Shared(Arc::clone(&entry)));
            return Ok(Self::Repeated(entry));
        }
        (policy.backends, policy.resolved) = (vec![backend], Some(Arc::new(view)));
        settings.sandbox = Some(Confinement::Own(Arc::new(policy)));
        let (holder, entry) = process::hold_sandbox(settings).await?;
        settings.sandbox = Some(Confinement::Shared(entry));
        Ok(Self::Held(holder))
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
            Self::Repeated(entry) => entry.close().await,
        }
    }
}
