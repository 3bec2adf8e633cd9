//! One sandbox for several trees, such as a shell's lines and jobs.

use std::sync::Arc;

use super::entry;
use super::policy::{Backend, Confinement, Policy};
use crate::process::{self, Control, Reason, Settings, StartError};

/// Dropping it ends the sandbox, and all that is in it.
#[derive(Debug)]
pub struct SharedSandbox {
    /// A tree without a command. Only namespaces need one.
    holder: Option<Control>,
}

impl SharedSandbox {
    /// Changes `settings`, so that every tree that is started with them is in this sandbox.
    ///
    /// The policy's paths are resolved now, since a later tree may have another directory.
    pub async fn open(mut policy: Policy, settings: &mut Settings) -> Result<Self, StartError> {
        let cwd = settings.cwd.clone().unwrap_or_default();
        policy.write.get_or_insert_with(|| vec![cwd.clone()]);
        for path in policy
            .write
            .iter_mut()
            .flatten()
            .chain(&mut policy.hide)
            .chain(&mut policy.read)
            .filter(|path| !path.starts_with("~"))
        {
            *path = cwd.join(&*path);
        }
        let backend = entry::choose(&policy).await?;
        policy.backends = vec![backend];
        settings.sandbox = Some(Confinement::Own(Arc::new(policy)));
        if backend != Backend::Namespaces {
            return Ok(Self { holder: None });
        }
        let (holder, entry) = process::hold_sandbox(settings).await?;
        settings.sandbox = Some(Confinement::Shared(entry));
        Ok(Self { holder: Some(holder) })
    }

    pub async fn close(&self) {
        if let Some(holder) = &self.holder {
            holder.kill(Reason::Stopped);
            holder.finished().await;
        }
    }
}
