//! Reads a client's requests, and tells the three kinds apart.

use std::convert::Infallible;
use std::sync::Arc;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;

use super::destination::{Destination, Origin};
use super::dialer::{Chooser, Dialer};
use super::limits;
use super::message::{Body, Failure, remove_hop_headers, whole};
use super::route::Routes;
use super::tasks::Scope;
use super::token::Token;
use super::transfer::{self, Stream};
use super::upstream::Upstream;

pub struct Server {
    pub dialer: Dialer,
    pub routes: Routes,
    pub token: Token,
}

/// One connection from the sandbox.
struct Client {
    server: Arc<Server>,
    upstream: Upstream,
    tunnel: Mutex<Option<(OnUpgrade, Box<dyn Stream>)>>,
}

impl Server {
    pub async fn serve(self: Arc<Self>, stream: impl Stream + 'static, scope: Scope) {
        let client = &Client { server: self, upstream: Upstream::new(scope), tunnel: Mutex::default() };
        let service = service_fn(|request| async move {
            Ok::<_, Infallible>(client.answer(request).await.unwrap_or_else(Failure::into_response))
        });
        let serving = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(limits::REQUEST_WAIT)
            .max_buf_size(limits::HTTP_BUFFER_BYTES)
            .max_headers(limits::HEADERS)
            .preserve_header_case(true)
            .auto_date_header(false)
            .serve_connection(TokioIo::new(stream), service);
        let _ = serving.with_upgrades().await;
        let tunnel = client.tunnel.lock().take();
        if let Some((upgrade, server)) = tunnel
            && let Ok(stream) = upgrade.await
        {
            transfer::join(TokioIo::new(stream), server).await;
        }
    }
}

impl Client {
    async fn answer(&self, mut request: Request<Incoming>) -> Result<Response<Body>, Failure> {
        let Server { dialer, routes, token } = &*self.server;
        if let Some(challenge) = token.challenge(request.headers()) {
            return Ok(challenge);
        }
        if request.method() == Method::CONNECT {
            let to = Destination::of(request.uri(), None);
            let server =
                dialer.tunnel(&to.ok_or_else(|| Failure::malformed("CONNECT needs a host and a port"))?).await?;
            *self.tunnel.lock() = Some((hyper::upgrade::on(request), server));
            return Ok(Response::new(whole("")));
        }
        if request.uri().authority().is_none() {
            let (route, request) = routes.prepare(request).await?;
            return route.clean(self.upstream.send(dialer, &route.origin, Chooser::Host, request).await?);
        }
        let origin = Origin::of(request.uri());
        let origin =
            origin.ok_or_else(|| Failure::malformed("the URL is not http or https with a valid host and port"))?;
        remove_hop_headers(request.headers_mut()).map_err(Failure::malformed)?;
        let response =
            self.upstream.send(dialer, &origin, Chooser::Sandbox, request.map(BodyExt::boxed_unsync)).await?;
        Ok(response.map(BodyExt::boxed_unsync))
    }
}
