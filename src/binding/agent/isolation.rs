//! The `isolation` option of an agent. `lib/` has checked it.

use napi_derive::napi;

use super::options::path_at_call;
use crate::agent::isolation::{EnclosureOptions, IsolationOptions};
use crate::process::Environment;

#[napi(object, object_to_js = false)]
pub struct NativeIsolationOptions {
    pub credential_file: Option<String>,
    pub protected_paths: Vec<String>,
    /// As in `NativeProcessOptions`.
    pub env: String,
    pub state_dir: Option<String>,
    /// With the option `sandbox`.
    pub enclosure: Option<NativeEnclosureOptions>,
}

#[napi(object, object_to_js = false)]
pub struct NativeEnclosureOptions {
    /// What the CLI is to get of the run's variables.
    pub env: String,
    pub has_open_network: bool,
}

impl From<NativeIsolationOptions> for IsolationOptions {
    fn from(options: NativeIsolationOptions) -> Self {
        Self {
            credential_file: options.credential_file.map(path_at_call),
            protected_paths: options.protected_paths.into_iter().map(path_at_call).collect(),
            env: Environment::from_block(options.env.into_bytes()),
            state_dir: options.state_dir.map(path_at_call),
            enclosure: options.enclosure.map(|NativeEnclosureOptions { env, has_open_network }| EnclosureOptions {
                env: Environment::from_block(env.into_bytes()),
                has_open_network,
            }),
        }
    }
}
