//! What a caller asks of a sandbox.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entry::Entry;
use super::proxy::{AllowList, Route};
use super::view::View;
use crate::os::Environment;

/// Each sandbox has a loopback of its own, so all can use the same.
pub const PROXY_PORT: u16 = 18_128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Namespaces,
    Landlock,
    Seatbelt,
}

#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub inside: u16,
    pub host: u16,
}

/// A relative path is relative to the command's directory.
#[derive(Clone, Default)]
pub struct Policy {
    /// Default: that directory.
    pub write: Option<Vec<PathBuf>>,
    pub hide: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    /// Named pipes that can be written, although their folders are only in `read`.
    pub pipes: Vec<PathBuf>,
    /// It was made for this command, so what looks like a usual place of secrets in it is not hidden.
    pub private_folder: Option<PathBuf>,
    /// Stands for all the paths above, which are then not looked at again.
    pub resolved: Option<Arc<View>>,
    /// `None` is no network.
    pub network: Option<AllowList>,
    /// Served at [`PROXY_PORT`], with or without a network.
    pub routes: Vec<Route>,
    pub ports: Vec<Port>,
    pub backends: Vec<Backend>,
    /// This sandbox is itself the proof that its backend works.
    pub is_proof: bool,
    /// Tells where the user's secrets are, and how the host reaches the network.
    pub host_env: Environment,
}

#[derive(Clone, Debug)]
pub enum Confinement {
    /// In a sandbox that ends with the tree.
    Own(Arc<Policy>),
    /// In the sandbox of a `SharedSandbox`, which a tree with this entry holds open.
    Shared(Arc<Entry>),
}

impl Backend {
    pub const DEFAULT: [Self; 2] = [Self::Namespaces, Self::Seatbelt];

    pub fn name(self) -> &'static str {
        match self {
            Self::Namespaces => "namespaces",
            Self::Landlock => "landlock",
            Self::Seatbelt => "seatbelt",
        }
    }
}

impl Policy {
    /// One of its paths, which may start with `~` or be relative.
    pub fn locate(&self, path: &Path, cwd: &Path) -> PathBuf {
        let in_home = self.host_env.get("HOME").zip(path.strip_prefix("~").ok());
        in_home.map_or_else(|| cwd.join(path), |(home, rest)| Path::new(home).join(rest))
    }

    pub fn has_proxy(&self) -> bool {
        self.network.is_some() || !self.routes.is_empty()
    }
}

/// Its routes hold secrets.
impl fmt::Debug for Policy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Policy").field("backends", &self.backends).finish_non_exhaustive()
    }
}
