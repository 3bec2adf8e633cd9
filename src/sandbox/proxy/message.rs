//! What the proxy changes in every message that it passes on, and the replies that it makes itself.

use std::fmt::Display;

use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::ext::ReasonPhrase;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Response, StatusCode};

pub type Body = UnsyncBoxBody<Bytes, hyper::Error>;

const HOP_HEADERS: [&str; 10] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

/// The items of a header that is a list, in lower case.
pub fn items(headers: &HeaderMap, name: HeaderName) -> Vec<String> {
    let items = headers.get_all(name).into_iter().flat_map(|value| value.as_bytes().split(|byte| *byte == b','));
    items.map(|item| String::from_utf8_lossy(item.trim_ascii()).to_ascii_lowercase()).collect()
}

pub fn is_encoded(headers: &HeaderMap) -> bool {
    items(headers, header::CONTENT_ENCODING).iter().any(|coding| !matches!(&**coding, "identity" | ""))
}

/// Fails for a transfer coding that hyper has not undone, since the body would lose its label.
pub fn remove_hop_headers(headers: &mut HeaderMap) -> Result<(), &'static str> {
    match &items(headers, header::TRANSFER_ENCODING)[..] {
        [] => {}
        [only] if only == "chunked" => drop(headers.remove(header::CONTENT_LENGTH)),
        _ => return Err("the only transfer coding that is passed on is chunked"),
    }
    for name in items(headers, header::CONNECTION).iter().map(String::as_str).chain(HOP_HEADERS) {
        headers.remove(name);
    }
    Ok(())
}

/// Why a request was not passed on.
#[derive(Debug)]
pub struct Failure {
    status: StatusCode,
    /// Of a refused tunnel, clients show only the status line.
    reason: Option<&'static str>,
    text: String,
}

impl Failure {
    pub fn new(status: StatusCode, text: impl Display) -> Self {
        Self { status, reason: None, text: text.to_string() }
    }

    pub fn malformed(text: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, text)
    }

    pub fn forbidden(text: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, text)
    }

    pub fn unlisted(text: impl Display) -> Self {
        Self { reason: Some("Forbidden by sandbox.network"), ..Self::forbidden(text) }
    }

    pub fn unreachable(server: impl Display, cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, format!("{server} cannot be reached: {cause}"))
    }

    pub fn into_response(self) -> Response<Body> {
        let mut response = Response::new(whole(format!("hostrun's sandbox: {}\n", self.text)));
        *response.status_mut() = self.status;
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        if let Some(reason) = self.reason {
            response.extensions_mut().insert(ReasonPhrase::from_static(reason.as_bytes()));
        }
        response
    }
}
