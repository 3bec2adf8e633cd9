//! A prompt's parts. `lib/` has checked them.

use napi::bindgen_prelude::Uint8Array;
use napi_derive::napi;

use crate::agent::{Image, Part, Prompt};

#[napi(object, object_to_js = false)]
pub struct NativePart {
    pub text: Option<String>,
    pub image: Option<Uint8Array>,
    pub media_type: Option<String>,
}

/// Copies the images, which the caller may change or transfer after the call.
pub fn prompt(parts: Vec<NativePart>) -> Prompt {
    let part = |NativePart { text, image, media_type }| match image.zip(media_type) {
        Some((bytes, media_type)) => Part::Image(Image { bytes: bytes.to_vec(), media_type }),
        None => Part::Text(text.unwrap_or_default()),
    };
    Prompt(parts.into_iter().map(part).collect())
}
