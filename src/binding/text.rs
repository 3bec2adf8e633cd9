//! Long output, which crosses to JavaScript in pieces: decoding it there in one step would stall the event loop.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::{Either, Utf16String};
use napi_derive::napi;
use parking_lot::Mutex;

use crate::binding::promise::{self, Promise, Result};
use crate::stream::capture::Captured;

const PIECE_BYTES: usize = 1024 * 1024;

/// ASCII needs no decoding, but is still copied.
const MAX_WHOLE_ASCII_BYTES: usize = 8 * PIECE_BYTES;

/// Small, because one result can hold hundreds of texts.
const MAX_WHOLE_BYTES: usize = 16 * 1024;

/// A child's text in a result. Its field is declared as the string that `wholeText` in `lib/` must make of it.
pub type Text = Either<String, NativeText>;

/// Bytes that are not UTF-8 become U+FFFD.
pub fn hand_over(bytes: impl Into<Vec<u8>>) -> Text {
    let captured = Captured { bytes: bytes.into(), ..Captured::default() };
    if captured.bytes.len() > MAX_WHOLE_BYTES {
        Either::B(NativeText::new(captured))
    } else {
        Either::A(captured.into_text())
    }
}

#[napi]
pub struct NativeText(Arc<Mutex<Captured>>);

#[napi]
impl NativeText {
    pub fn is_needed_for(captured: &Captured) -> bool {
        let bytes = &captured.bytes;
        bytes.len() > MAX_WHOLE_ASCII_BYTES || (bytes.len() > PIECE_BYTES && !bytes.is_ascii())
    }

    pub fn new(captured: Captured) -> Self {
        Self(Arc::new(Mutex::new(captured)))
    }

    /// The last piece that has not been taken, or an empty string.
    #[napi]
    pub fn take_end(&self, env: &Env) -> Result<Promise<Either<String, Utf16String>>> {
        let captured = Arc::clone(&self.0);
        promise::spawn(env, async move {
            let mut captured = captured.lock();
            let cut = captured.bytes.len().saturating_sub(PIECE_BYTES);
            if !captured.bytes[cut..].is_ascii() {
                return Ok(Either::B(captured.take_end(PIECE_BYTES).into()));
            }
            let piece = Captured { bytes: captured.bytes[cut..].to_vec(), ..Captured::default() };
            captured.bytes.truncate(cut);
            captured.bytes.shrink_to_fit();
            Ok(Either::A(piece.into_text()))
        })
    }
}
