//! Takes a route's secrets out of a reply, as it streams.

use std::borrow::Cow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::Response;
use hyper::body::{Body, Bytes, Frame, Incoming};
use hyper::header::{CONTENT_LENGTH, HeaderValue};

use crate::stream::redactor::Redactor;

pub struct Redacted {
    /// None after its end.
    body: Option<Incoming>,
    redactor: Redactor,
}

/// The reason phrase and the trailers, which could quote a secret too, are left out.
pub fn redact(response: Response<Incoming>, mut redactor: Redactor) -> Response<Redacted> {
    let (mut head, body) = response.into_parts();
    let mut clean = |text: &[u8]| [&*redactor.push(text), &redactor.finish()].concat();
    head.extensions.clear();
    for (name, value) in &std::mem::take(&mut head.headers) {
        if name != CONTENT_LENGTH
            && clean(name.as_ref()) == name.as_str().as_bytes()
            && let Ok(value) = HeaderValue::try_from(clean(value.as_bytes()))
        {
            head.headers.append(name, value);
        }
    }
    Response::from_parts(head, Redacted { body: Some(body), redactor })
}

impl Body for Redacted {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        while let Some(body) = &mut self.body {
            let clean: Bytes = if let Some(frame) = ready!(Pin::new(body).poll_frame(cx)) {
                let chunk = frame?.into_data().unwrap_or_default();
                match self.redactor.push(&chunk) {
                    Cow::Borrowed(_) => chunk,
                    Cow::Owned(changed) => changed.into(),
                }
            } else {
                self.body = None;
                self.redactor.finish().into()
            };
            if !clean.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(clean))));
            }
        }
        Poll::Ready(None)
    }
}
