//! Sends one client's requests on, and keeps the last connection for the next of them.

use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::http::uri::PathAndQuery;
use hyper::{Request, Response, StatusCode, Uri, Version};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;

use super::destination::Origin;
use super::dialer::{Chooser, Dialer, Peer};
use super::limits;
use super::message::{Body, Failure, remove_hop_headers};
use super::tasks::Scope;

pub struct Upstream {
    scope: Scope,
    last: Mutex<Option<Connection>>,
}

struct Connection {
    origin: Origin,
    /// A route's connection was never judged, so it must serve no other request.
    chooser: Chooser,
    peer: Peer,
    sender: SendRequest<Body>,
}

impl Upstream {
    pub fn new(scope: Scope) -> Self {
        Self { scope, last: Mutex::default() }
    }

    /// Of the request's URL, only the path and the query count. Its `Host` is replaced.
    pub async fn send(
        &self,
        dialer: &Dialer,
        origin: &Origin,
        chooser: Chooser,
        mut request: Request<Body>,
    ) -> Result<Response<Incoming>, Failure> {
        let to = &origin.destination;
        let mut kept = self.last.lock().take().filter(|last| last.origin == *origin && last.chooser == chooser);
        loop {
            let is_new = kept.is_none();
            let mut connection = match kept.take() {
                Some(connection) => connection,
                None => self.connect(dialer, origin, chooser).await?,
            };
            connection.address(&mut request).map_err(Failure::malformed)?;
            let mut response = match connection.sender.try_send_request(request).await {
                Ok(response) => response,
                Err(mut error) => match error.take_message() {
                    // The server closed the kept connection before any of this was sent.
                    Some(unsent) if !is_new => {
                        request = unsent;
                        continue;
                    }
                    _ => return Err(Failure::unreachable(to, error.into_error())),
                },
            };
            if let Peer::Parent { variable, .. } = &connection.peer
                && response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED
            {
                return Err(Failure::unreachable(
                    to,
                    format!("the proxy in {variable} answered {}", response.status()),
                ));
            }
            if response.status().is_informational() {
                return Err(Failure::unreachable(to, "it switched protocols unasked"));
            }
            remove_hop_headers(response.headers_mut()).map_err(|cause| Failure::unreachable(to, cause))?;
            *response.version_mut() = Version::HTTP_11;
            *self.last.lock() = Some(connection);
            return Ok(response);
        }
    }

    async fn connect(&self, dialer: &Dialer, origin: &Origin, chooser: Chooser) -> Result<Connection, Failure> {
        let (stream, peer) = dialer.open(origin, chooser).await?;
        let handshake = http1::Builder::new()
            .preserve_header_case(true)
            .max_buf_size(limits::HTTP_BUFFER_BYTES)
            .max_headers(limits::HEADERS)
            .handshake(TokioIo::new(stream));
        let (sender, driver) = handshake.await.map_err(|error| Failure::unreachable(&origin.destination, error))?;
        self.scope.spawn(driver);
        Ok(Connection { origin: origin.clone(), chooser, peer, sender })
    }
}

impl Connection {
    fn address(&self, request: &mut Request<Body>) -> Result<(), hyper::http::Error> {
        let authority = self.origin.authority();
        let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
        let mut url = Uri::builder().path_and_query(PathAndQuery::try_from(request.uri().path().to_owned() + &query)?);
        if let Peer::Parent { credentials, .. } = &self.peer {
            url = url.scheme("http").authority(&*authority);
            request.headers_mut().extend(credentials.clone().map(|value| (PROXY_AUTHORIZATION, value)));
        }
        *request.uri_mut() = url.build()?;
        *request.version_mut() = Version::HTTP_11;
        request.headers_mut().insert(HOST, HeaderValue::try_from(authority)?);
        Ok(())
    }
}
