//! Keeps other processes out of a proxy that listens on the host's loopback.

use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Response, StatusCode};
use sha2::{Digest, Sha256};

use super::message::{Body, Failure};

#[derive(Default)]
pub struct Token(OnceLock<String>);

impl Token {
    pub fn require(&self) -> &str {
        self.0.get_or_init(|| format!("hostrun:{}", uuid::Uuid::new_v4().simple()))
    }

    /// The reply to a request that lacks it. Git, for one, sends its password only after that.
    pub fn challenge(&self, headers: &HeaderMap) -> Option<Response<Body>> {
        let required = self.0.get()?;
        // Digests are compared, so that the time it takes tells nothing.
        if given(headers).is_some_and(|given| Sha256::digest(given) == Sha256::digest(required)) {
            return None;
        }
        let text = "this proxy needs the user and password in HTTPS_PROXY";
        let mut response = Failure::new(StatusCode::PROXY_AUTHENTICATION_REQUIRED, text).into_response();
        response.headers_mut().insert(header::PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"hostrun\""));
        Some(response)
    }
}

fn given(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, encoded) = headers.get(header::PROXY_AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    BASE64_STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))
}
