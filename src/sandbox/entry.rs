//! Picks a backend, and has it prepare one command's way into its sandbox.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::time::Instant;

use super::error::SandboxError;
#[cfg(target_os = "linux")]
use super::linux;
use super::policy::{Backend, Confinement, Policy};
use super::proxy::Proxy;
use super::view::View;
use crate::os::{self, Descriptor, Environment};

/// The command that is about to start.
pub struct Subject<'a> {
    /// `None` if there is no command, and the sandbox is only held open for others to join.
    pub program: Option<&'a Path>,
    /// Without links.
    pub cwd: PathBuf,
    pub env: &'a mut Environment,
    pub stdio: &'a [Descriptor],
}

/// It lasts as long as the tree.
#[derive(Debug)]
pub struct Entry {
    pub backend: Backend,
    /// For the keeper.
    #[cfg(target_os = "linux")]
    pub plan: linux::Plan,
    #[cfg(target_os = "linux")]
    pub(super) namespaces: Option<linux::Namespaces>,
    pub(super) has_joined: bool,
    pub(super) proxy: Option<Arc<Proxy>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub backend: Backend,
    pub denied_hosts: Vec<String>,
}

/// Changes the subject's variables to suit the sandbox.
pub async fn enter(confinement: &Confinement, subject: Subject<'_>) -> Result<Entry, SandboxError> {
    match confinement {
        Confinement::Own(policy) => {
            let backend = choose(policy).await?;
            let (shared, cwd, env) = (Arc::clone(policy), subject.cwd.clone(), subject.env.clone());
            let view = os::on_own_thread(move || View::resolve(&shared, cwd, &env)).await;
            prepare(backend, policy, view.map_err(SandboxError::system("start a thread"))??, subject)
        }
        #[cfg(target_os = "linux")]
        Confinement::Shared(holder) => linux::join(holder, &subject),
        #[cfg(not(target_os = "linux"))]
        Confinement::Shared(_) => Err(SandboxError::Unavailable("Only namespaces can be shared.".to_owned())),
    }
}

pub(super) async fn choose(policy: &Policy) -> Result<Backend, SandboxError> {
    let mut causes = Vec::new();
    for &backend in &policy.backends {
        match super::proof::prove(backend, policy).await? {
            Ok(()) => return Ok(backend),
            Err(cause) => causes.push(format!("{}: {cause}", backend.name())),
        }
    }
    Err(SandboxError::Unavailable(causes.join(" ")))
}

fn prepare(backend: Backend, policy: &Policy, view: View, subject: Subject) -> Result<Entry, SandboxError> {
    match backend {
        #[cfg(target_os = "linux")]
        Backend::Namespaces => linux::unshare(policy, view, subject),
        _ => Err(SandboxError::Unavailable(format!("{}: this system does not have it.", backend.name()))),
    }
}

impl Entry {
    /// Call it once the command has started.
    pub fn open_network(&mut self) -> Result<(), SandboxError> {
        #[cfg(target_os = "linux")]
        {
            self.plan.release_descriptors();
            self.namespaces.iter_mut().try_for_each(|namespaces| namespaces.attach(self.proxy.as_deref()))?;
        }
        Ok(())
    }

    /// Call it once the tree is gone. Its published ports are then free again. A tree that only joined closes nothing.
    pub async fn close_network(&self) {
        if let Some(proxy) = self.proxy.as_ref().filter(|_| !self.has_joined) {
            proxy.close().await;
        }
        #[cfg(target_os = "linux")]
        self.namespaces.iter().for_each(linux::Namespaces::release);
    }

    /// A shared proxy has also refused hosts before this tree `started`.
    pub fn report(&self, started: Instant) -> Report {
        Report {
            backend: self.backend,
            denied_hosts: self.proxy.iter().flat_map(|proxy| proxy.denied_since(started)).collect(),
        }
    }
}
