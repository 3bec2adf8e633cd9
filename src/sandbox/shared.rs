//! One sandbox for several trees, such as a shell's lines and jobs.

use std::sync::Arc;

use super::entry::{self, Entry, Subject};
use super::policy::{Backend, Confinement, Policy};
use crate::process::{self, Control, Reason, Settings, StartError};

/// Dropping it ends the sandbox, and all that is in it.
#[derive(Debug)]
pub struct SharedSandbox {
    /// A tree without a command. Only namespaces need one.
    holder: Option<Control>,
    /// Without one, this has the rules, the temporary folder and the proxy.
    entry: Option<Arc<Entry>>,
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
        let cwd = cwd.join(".").canonicalize().map_err(|source| StartError::BadCwd { path: cwd, source })?;
        let (backend, view) = entry::choose(&Arc::new(policy.clone()), cwd.clone(), &settings.env).await?;
        if backend != Backend::Namespaces {
            let subject = Subject { program: None, cwd, env: &mut settings.env, stdio: &[] };
            let entry = Arc::new(entry::prepare(backend, &policy, view, subject).await?);
            settings.folders.extend(entry.folder());
            settings.sandbox = Some(Confinement::Shared(Arc::clone(&entry)));
            return Ok(Self { holder: None, entry: Some(entry) });
        }
        policy.backends = vec![backend];
        settings.sandbox = Some(Confinement::Own(Arc::new(policy)));
        let (holder, entry) = process::hold_sandbox(settings).await?;
        settings.sandbox = Some(Confinement::Shared(entry));
        Ok(Self { holder: Some(holder), entry: None })
    }

    pub async fn close(&self) {
        if let Some(holder) = &self.holder {
            holder.kill(Reason::Stopped);
            holder.finished().await;
        }
        if let Some(entry) = &self.entry {
            entry.close().await;
        }
    }
}
