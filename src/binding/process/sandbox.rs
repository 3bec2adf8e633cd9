//! A sandbox's options and its report. `lib/` has checked the options.

use std::path::PathBuf;

use napi_derive::napi;
use serde::Serialize;

use crate::binding::promise::Failure;
use crate::process::Environment;
use crate::sandbox::proxy::AllowList;
use crate::sandbox::{Backend, Policy, Port, Report};

/// What a sandbox is made of: Linux's namespaces, its weaker Landlock, or macOS's Seatbelt.
#[napi(string_enum = "lowercase")]
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SandboxBackend {
    Namespaces,
    Landlock,
    Seatbelt,
}

/// The sandbox that a command ran in.
#[napi(object, object_from_js = false)]
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SandboxReport {
    pub backend: SandboxBackend,
    /// The hosts that the command asked the proxy for, and was refused.
    pub denied_hosts: Vec<String>,
}

#[napi(object, object_to_js = false)]
pub struct NativePort {
    pub inside: u16,
    pub host: u16,
}

#[napi(object, object_to_js = false)]
pub struct NativeSandboxOptions {
    pub write: Option<Vec<String>>,
    pub hide: Vec<String>,
    pub read: Vec<String>,
    pub any_host: bool,
    pub hosts: Option<Vec<String>>,
    pub ports: Vec<NativePort>,
    pub backends: Option<Vec<SandboxBackend>>,
    /// As a block, like `env`.
    pub host_env: String,
}

impl TryFrom<NativeSandboxOptions> for Policy {
    type Error = Failure;

    fn try_from(options: NativeSandboxOptions) -> Result<Self, Failure> {
        let paths = |paths: Vec<String>| paths.into_iter().map(PathBuf::from).collect();
        let listed = options.hosts.map(|hosts| AllowList::parse(&hosts)).transpose();
        let listed = listed.map_err(|cause| Failure::new("INVALID_OPTION", cause))?;
        if listed.as_ref().is_some_and(AllowList::has_whole_loopback) {
            return Err(Failure::new(
                "INVALID_OPTION",
                "sandbox.network needs a port for a loopback address, as in '127.0.0.1:4873'",
            ));
        }
        let backend = |backend| match backend {
            SandboxBackend::Namespaces => Backend::Namespaces,
            SandboxBackend::Landlock => Backend::Landlock,
            SandboxBackend::Seatbelt => Backend::Seatbelt,
        };
        Ok(Self {
            write: options.write.map(paths),
            hide: paths(options.hide),
            read: paths(options.read),
            network: listed.or_else(|| options.any_host.then(AllowList::any_public)),
            ports: options.ports.into_iter().map(|NativePort { inside, host }| Port { inside, host }).collect(),
            backends: options
                .backends
                .map_or_else(|| Backend::DEFAULT.into(), |all| all.into_iter().map(backend).collect()),
            host_env: Environment::from_block(options.host_env.into_bytes()),
            ..Self::default()
        })
    }
}

impl From<Report> for SandboxReport {
    fn from(Report { backend, denied_hosts }: Report) -> Self {
        let backend = match backend {
            Backend::Namespaces => SandboxBackend::Namespaces,
            Backend::Landlock => SandboxBackend::Landlock,
            Backend::Seatbelt => SandboxBackend::Seatbelt,
        };
        Self { backend, denied_hosts }
    }
}
