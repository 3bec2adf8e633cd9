//! A sandbox's only way to the network.
//!
//! The `server` reads each request. One for another host is judged by the `allow` list and the `address` rules, and
//! one for a `route` is given its secret. The `dialer` then connects, directly or through the host's `parent` proxy.

mod address;
mod allow;
mod checked_body;
mod destination;
mod dialer;
mod limits;
mod message;
mod parent;
mod redaction;
mod resolver;
mod route;
mod server;
mod tasks;
#[cfg(test)]
mod tests;
mod tls;
mod token;
mod transfer;
mod upstream;

use std::pin::Pin;
use std::sync::Arc;
use std::{fmt, io};

use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

pub use allow::AllowList;
pub use route::Route;

use crate::os::Environment;
use dialer::Dialer;
use route::Routes;
use server::Server;
use tasks::Tasks;
use token::Token;

pub type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// One for each sandbox. Dropping it ends all its tasks and connections.
pub struct Proxy {
    server: Arc<Server>,
    tasks: Tasks,
}

impl Proxy {
    /// Reads no file and resolves no name.
    pub fn new(allowed: AllowList, host_env: &Environment, routes: Vec<Route>) -> Result<Self, String> {
        let routes = Routes::new(routes)?;
        let dialer = Dialer::new(allowed, host_env, routes.targets())?;
        let tasks =
            Tasks::new(limits::CONNECTIONS).map_err(|error| format!("the sandbox's proxy cannot start: {error}"))?;
        Ok(Self { server: Arc::new(Server { dialer, routes, token: Token::default() }), tasks })
    }

    /// For a listener that others can reach too. Gives the `user:password` that each request must have from now on.
    pub fn require_token(&self) -> &str {
        self.server.token.require()
    }

    /// Serves CONNECT, requests with an absolute URL, and requests for the routes.
    pub fn serve(&self, listener: TcpListener) {
        let server = Arc::clone(&self.server);
        self.tasks.accept(listener, move |client, scope| Arc::clone(&server).serve(client, scope));
    }

    /// Joins each connection to one that `dial` makes. The allow-list has no say in it.
    pub fn relay(
        &self,
        listener: TcpListener,
        dial: impl Fn() -> BoxFuture<io::Result<TcpStream>> + Send + Sync + 'static,
    ) {
        self.tasks.accept(listener, move |client, _| {
            let dialling = dial();
            async move {
                if let Ok(Ok(server)) = timeout(limits::CONNECT_WAIT, dialling).await {
                    let _ = server.set_nodelay(true);
                    transfer::join(client, server).await;
                }
            }
        });
    }

    /// In the order of their first refusal, each with its port unless that is 80 or 443.
    pub fn denied_hosts(&self) -> Vec<String> {
        self.server.dialer.denied_hosts(None)
    }

    pub fn denied_since(&self, since: tokio::time::Instant) -> Vec<String> {
        self.server.dialer.denied_hosts(Some(since))
    }

    /// As dropping it, but it waits until every socket is closed, so that a published port can be bound again.
    pub async fn close(&self) {
        self.tasks.end().await;
    }
}

/// Shows nothing of the routes and the parent proxy, which hold secrets.
impl fmt::Debug for Proxy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Proxy").field("denied_hosts", &self.denied_hosts()).finish_non_exhaustive()
    }
}
