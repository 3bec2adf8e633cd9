//! Picks a backend, and has it prepare one command's way into its sandbox.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::error::SandboxError;
#[cfg(target_os = "linux")]
use super::linux;
use super::policy::{Backend, Confinement, Policy};
use super::proxy::Proxy;
use super::view::View;
use super::{proof, seatbelt};
use crate::os::{self, Descriptor, Environment};
use crate::process::{FolderHold, PrivateFolder};

#[cfg(not(target_os = "linux"))]
const NEEDS_LINUX: &str = "it needs Linux.";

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
    /// The options of the program that Seatbelt starts the command through.
    pub(super) launcher: Vec<OsString>,
    /// In place of a private /tmp.
    pub(super) scratch: Mutex<Option<PrivateFolder>>,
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
            let (backend, view) = choose(policy, subject.cwd.clone(), subject.env).await?;
            prepare(backend, policy, view, subject).await
        }
        Confinement::Shared(holder) => match holder.backend {
            #[cfg(target_os = "linux")]
            Backend::Namespaces => linux::join(holder, &subject),
            #[cfg(target_os = "linux")]
            Backend::Landlock => linux::landlock::join(holder, &subject),
            Backend::Seatbelt => Ok(seatbelt::join(holder)),
            #[cfg(not(target_os = "linux"))]
            _ => Err(SandboxError::Unavailable(NEEDS_LINUX.to_owned())),
        },
    }
}

/// The first backend that can honour the whole policy, and that works here. `cwd` has no links.
pub(super) async fn choose(
    policy: &Arc<Policy>,
    cwd: PathBuf,
    env: &Environment,
) -> Result<(Backend, View), SandboxError> {
    let (shared, env) = (Arc::clone(policy), env.clone());
    let view = os::on_own_thread(move || View::resolve(&shared, cwd, &env)).await;
    let view = view.map_err(SandboxError::system("start a thread"))??;
    let mut causes = Vec::new();
    for &backend in &policy.backends {
        let verdict = match refusal(backend, policy, &view) {
            Some(cause) => Err(cause),
            None => proof::prove(backend, policy).await?,
        };
        match verdict {
            Ok(()) => return Ok((backend, view)),
            Err(cause) => causes.push(format!("{}: {cause}", backend.name())),
        }
    }
    Err(SandboxError::Unavailable(causes.join(" ")))
}

fn refusal(backend: Backend, policy: &Policy, view: &View) -> Option<String> {
    match backend {
        #[cfg(target_os = "linux")]
        Backend::Namespaces => None,
        #[cfg(target_os = "linux")]
        Backend::Landlock => linux::landlock::refusal(policy, view),
        Backend::Seatbelt => seatbelt::refusal(policy, view),
        #[cfg(not(target_os = "linux"))]
        _ => Some(NEEDS_LINUX.to_owned()),
    }
}

pub(super) async fn prepare(
    backend: Backend,
    policy: &Policy,
    view: View,
    subject: Subject<'_>,
) -> Result<Entry, SandboxError> {
    match backend {
        #[cfg(target_os = "linux")]
        Backend::Namespaces => linux::unshare(policy, view, subject),
        #[cfg(target_os = "linux")]
        Backend::Landlock => linux::landlock::restrict(policy, view, subject).await,
        Backend::Seatbelt => seatbelt::confine(policy, view, subject).await,
        #[cfg(not(target_os = "linux"))]
        _ => Err(SandboxError::Unavailable(NEEDS_LINUX.to_owned())),
    }
}

impl Entry {
    pub(super) fn new(backend: Backend) -> Self {
        Self {
            backend,
            #[cfg(target_os = "linux")]
            plan: linux::Plan::default(),
            #[cfg(target_os = "linux")]
            namespaces: None,
            launcher: Vec::new(),
            scratch: Mutex::default(),
            has_joined: false,
            proxy: None,
        }
    }

    /// The tree has to hold it.
    pub fn folder(&self) -> Option<FolderHold> {
        self.scratch.lock().as_ref().map(PrivateFolder::hold)
    }

    /// Changes the command, if its backend confines it through another program. The inner error is why its file cannot
    /// be run.
    pub fn wrap(
        &self,
        path: &mut PathBuf,
        argv: &mut Vec<OsString>,
        cwd: &Path,
        has_argv0: bool,
    ) -> Result<io::Result<()>, SandboxError> {
        if self.backend != Backend::Seatbelt {
            return Ok(Ok(()));
        }
        Ok(seatbelt::check_program(path, cwd, has_argv0)?.map(|()| seatbelt::wrap(&self.launcher, path, argv)))
    }

    /// Seatbelt's profile keeps a command from every terminal's device.
    pub fn check_terminal(&self) -> Result<(), SandboxError> {
        match self.backend {
            Backend::Seatbelt => Err(SandboxError::Unavailable("seatbelt: it cannot honour a terminal.".to_owned())),
            Backend::Namespaces | Backend::Landlock => Ok(()),
        }
    }

    /// Call it once the command has started.
    pub fn open_network(&mut self) -> Result<(), SandboxError> {
        #[cfg(target_os = "linux")]
        {
            self.plan.release_descriptors();
            self.namespaces.iter_mut().try_for_each(|namespaces| namespaces.attach(self.proxy.as_deref()))?;
        }
        Ok(())
    }

    /// Call it once the tree is gone. Its published ports are then free again, and its temporary folder is gone.
    /// A tree that only joined closes nothing.
    pub async fn close(&self) {
        if let Some(proxy) = self.proxy.as_ref().filter(|_| !self.has_joined) {
            proxy.close().await;
        }
        #[cfg(target_os = "linux")]
        self.namespaces.iter().for_each(linux::Namespaces::release);
        let folder = self.scratch.lock().take();
        if let Some(folder) = folder {
            folder.close().await;
        }
    }

    /// A shared proxy has also refused hosts before this tree `started`.
    pub fn report(&self, started: Instant) -> Report {
        Report {
            backend: self.backend,
            denied_hosts: self.proxy.iter().flat_map(|proxy| proxy.denied_since(started)).collect(),
        }
    }
}
