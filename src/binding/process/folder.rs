//! A private folder that JavaScript fills.

use std::path::Path;

use napi::Env;
use napi_derive::napi;

use crate::binding::promise::{self, Promise, Result, guarded};
use crate::process::{FolderHold, PrivateFolder};

/// It is deleted when it is closed or collected, or the host dies, and the trees that were given it have ended.
#[napi]
pub struct NativeFolder(Option<PrivateFolder>);

#[napi]
impl NativeFolder {
    #[napi(constructor)]
    pub fn new(parent: String, name: String) -> Result<Self> {
        guarded(|| Ok(Self(Some(PrivateFolder::create_named(Path::new(&parent), &name)?))))
    }

    /// Resolves when its guard has ended.
    #[napi]
    pub fn close(&mut self, env: &Env) -> Result<Promise<()>> {
        let folder = self.0.take();
        promise::when_done(env, async {
            if let Some(folder) = folder {
                folder.close().await;
            }
        })
    }

    pub(super) fn hold(&self) -> Option<FolderHold> {
        self.0.as_ref().map(PrivateFolder::hold)
    }
}
