//! Judges a destination, and connects to what it judged.

use std::io;
use std::net::IpAddr;

use hyper::client::conn::http1;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio::time::timeout;

use super::address::is_public;
use super::allow::AllowList;
use super::destination::{Destination, Host, Origin};
use super::limits;
use super::message::{Failure, whole};
use super::parent::{Parent, Parents};
use super::resolver::{Resolver, connect};
use super::tls::Tls;
use super::transfer::Stream;
use crate::os::{self, Environment};

pub struct Dialer {
    allowed: AllowList,
    parents: Parents,
    pub resolver: Resolver,
    tls: Tls,
    /// Each with the time of its latest refusal.
    denied: Mutex<Vec<(String, Instant)>>,
}

/// Who chose a destination.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chooser {
    Sandbox,
    /// The target of a route, which the allow-list does not bind.
    Host,
}

/// How requests are addressed on a connection.
pub enum Peer {
    Server,
    Parent { variable: String, credentials: Option<HeaderValue> },
}

enum Way<'a> {
    Direct(Vec<IpAddr>),
    Through(&'a Parent),
}

impl Dialer {
    pub fn new<'a>(
        allowed: AllowList,
        host_env: &Environment,
        targets: impl Iterator<Item = &'a Origin>,
    ) -> Result<Self, String> {
        let parents = Parents::new(host_env);
        if allowed.reaches_other_machines() {
            parents.check()?;
        }
        for target in targets {
            parents.choose(&target.destination, target.is_secure)?;
        }
        Ok(Self { allowed, parents, resolver: Resolver::system(), tls: Tls::new(host_env), denied: Mutex::default() })
    }

    pub fn denied_hosts(&self, since: Option<Instant>) -> Vec<String> {
        self.denied.lock().iter().filter(|(_, at)| Some(*at) >= since).map(|(name, _)| name.clone()).collect()
    }

    pub async fn tunnel(&self, to: &Destination) -> Result<Box<dyn Stream>, Failure> {
        in_time(to, async {
            // Node asks for a tunnel for plain HTTP too.
            let way = self.way(to, to.port != 80, Chooser::Sandbox).await?;
            self.follow(way, to).await.map_err(|error| Failure::unreachable(to, error))
        })
        .await
    }

    /// A connection that is ready for HTTP requests.
    pub async fn open(&self, origin: &Origin, chooser: Chooser) -> Result<(Box<dyn Stream>, Peer), Failure> {
        let to = &origin.destination;
        let opening = async |way| match way {
            Way::Through(parent) if !origin.is_secure => {
                let peer = Peer::Parent { variable: parent.variable.clone(), credentials: parent.credentials.clone() };
                Ok((self.reach(parent).await.map_err(|error| blame(parent, &error))?, peer))
            }
            way => io::Result::Ok((self.secure(self.follow(way, to).await?, origin).await?, Peer::Server)),
        };
        in_time(to, async {
            let way = self.way(to, origin.is_secure, chooser).await?;
            opening(way).await.map_err(|error| Failure::unreachable(to, error))
        })
        .await
    }

    async fn way(&self, to: &Destination, is_secure: bool, chooser: Chooser) -> Result<Way<'_>, Failure> {
        let is_bound = chooser == Chooser::Sandbox;
        if is_bound && !self.allowed.allows_host(to) {
            let entry = self.deny(to);
            return Err(Failure::unlisted(format!("{to} is not allowed. Add '{entry}' to sandbox.network.")));
        }
        let Some(parent) = self.parents.choose(to, is_secure).map_err(|cause| Failure::unreachable(to, cause))? else {
            let mut addresses =
                self.resolver.resolve(&to.host).await.map_err(|error| Failure::unreachable(to, error))?;
            if is_bound {
                let refused = self.refused_among(&addresses, to)?;
                addresses.retain(|address| !refused.contains(address));
                if let ([], [address, ..]) = (&addresses[..], &refused[..]) {
                    return Err(self.deny_address(to, *address));
                }
            }
            return Ok(Way::Direct(addresses));
        };
        // The parent is given the name and may pick any of its addresses, so all that are known here have to pass.
        if is_bound
            && let Ok(Ok(addresses)) = timeout(limits::LOOKUP_WAIT_BEHIND_PARENT, self.resolver.resolve(&to.host)).await
            && let Some(address) = self.refused_among(&addresses, to)?.first()
        {
            return Err(self.deny_address(to, *address));
        }
        Ok(Way::Through(parent))
    }

    fn refused_among(&self, addresses: &[IpAddr], to: &Destination) -> Result<Vec<IpAddr>, Failure> {
        // Read each time, since interfaces come and go.
        let could_be_own = addresses.iter().any(|address| is_public(*address, &[]));
        let own = if could_be_own { os::own_addresses() } else { Ok(Vec::new()) };
        let own =
            own.map_err(|error| Failure::unreachable(to, format!("the host's addresses are unknown: {error}")))?;
        Ok(addresses.iter().copied().filter(|address| !self.allowed.allows_address(*address, to.port, &own)).collect())
    }

    fn deny_address(&self, to: &Destination, address: IpAddr) -> Failure {
        self.deny(to);
        let entry = Destination { host: Host::Address(address), port: to.port };
        Failure::unlisted(format!(
            "{to} is not allowed, since its address is not public. Add '{entry}' to sandbox.network."
        ))
    }

    /// Records it, and gives it as recorded.
    fn deny(&self, to: &Destination) -> String {
        let name = if matches!(to.port, 80 | 443) { to.host.to_string() } else { to.to_string() };
        let mut denied = self.denied.lock();
        if let Some((_, at)) = denied.iter_mut().find(|(known, _)| *known == name) {
            *at = Instant::now();
        } else if denied.len() < limits::DENIED_HOSTS {
            denied.push((name.clone(), Instant::now()));
        }
        name
    }

    async fn follow(&self, way: Way<'_>, to: &Destination) -> io::Result<Box<dyn Stream>> {
        match way {
            Way::Direct(addresses) => Ok(Box::new(connect(&addresses, to.port).await?)),
            Way::Through(parent) => self.tunnel_through(parent, to).await.map_err(|error| blame(parent, &error)),
        }
    }

    async fn tunnel_through(&self, parent: &Parent, to: &Destination) -> io::Result<Box<dyn Stream>> {
        let mut request = Request::connect(to.to_string()).header(HOST, to.to_string());
        if let Some(credentials) = &parent.credentials {
            request = request.header(PROXY_AUTHORIZATION, credentials);
        }
        let request = request.body(whole("")).map_err(io::Error::other)?;
        let stream = TokioIo::new(self.reach(parent).await?);
        let handshake = http1::Builder::new().title_case_headers(true).handshake(stream);
        let (mut sender, connection) = handshake.await.map_err(io::Error::other)?;
        let asking = async {
            let response = sender.send_request(request).await.map_err(io::Error::other)?;
            if !response.status().is_success() {
                return Err(io::Error::other(format!("it answered {}", response.status())));
            }
            hyper::upgrade::on(response).await.map_err(io::Error::other)
        };
        let driving = async { connection.with_upgrades().await.map_err(io::Error::other) };
        let (tunnel, ()) = tokio::try_join!(asking, driving)?;
        Ok(Box::new(TokioIo::new(tunnel)))
    }

    async fn reach(&self, parent: &Parent) -> io::Result<Box<dyn Stream>> {
        let Destination { host, port } = &parent.origin.destination;
        let stream = connect(&self.resolver.resolve(host).await?, *port).await?;
        self.secure(Box::new(stream), &parent.origin).await
    }

    async fn secure(&self, stream: Box<dyn Stream>, origin: &Origin) -> io::Result<Box<dyn Stream>> {
        if origin.is_secure { self.tls.secure(stream, &origin.destination.host).await } else { Ok(stream) }
    }
}

fn blame(parent: &Parent, error: &io::Error) -> io::Error {
    io::Error::other(format!("the proxy in {} failed: {error}", parent.variable))
}

async fn in_time<T>(to: &Destination, connecting: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    timeout(limits::CONNECT_WAIT, Box::pin(connecting)).await.unwrap_or_else(|_| {
        let seconds = limits::CONNECT_WAIT.as_secs();
        Err(Failure::new(StatusCode::GATEWAY_TIMEOUT, format!("{to} did not answer within {seconds} seconds")))
    })
}
