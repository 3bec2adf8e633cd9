//! Long output, which crosses to JavaScript in pieces: decoding it there in one step would stall the event loop.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::Utf16String;
use napi_derive::napi;
use parking_lot::Mutex;

use crate::binding::promise::{self, Promise, Result};
use crate::stream::capture::Captured;

const PIECE_BYTES: usize = 1024 * 1024;

#[napi]
pub struct NativeText(Arc<Mutex<Captured>>);

#[napi]
impl NativeText {
    /// ASCII needs no decoding.
    pub(super) fn is_needed_for(captured: &Captured) -> bool {
        captured.bytes.len() > PIECE_BYTES && !captured.bytes.is_ascii()
    }

    pub(super) fn new(captured: Captured) -> Self {
        Self(Arc::new(Mutex::new(captured)))
    }

    /// The last piece that has not been taken, or an empty string.
    #[napi]
    pub fn take_end(&self, env: &Env) -> Result<Promise<Utf16String>> {
        let captured = Arc::clone(&self.0);
        promise::spawn(env, async move { Ok(captured.lock().take_end(PIECE_BYTES).into()) })
    }
}
