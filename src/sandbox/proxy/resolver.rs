//! Turns a host into addresses, and addresses into a connection.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::destination::Host;
use super::limits;
use crate::os;

pub type Lookup = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

pub struct Resolver {
    lookup: Lookup,
    threads: Arc<Semaphore>,
}

impl Resolver {
    pub fn system() -> Self {
        Self::new(Arc::new(|name| Ok((name, 0).to_socket_addrs()?.map(|address| address.ip()).collect())))
    }

    pub fn new(lookup: Lookup) -> Self {
        Self { lookup, threads: Arc::new(Semaphore::new(limits::LOOKUPS)) }
    }

    pub async fn resolve(&self, host: &Host) -> io::Result<Vec<IpAddr>> {
        if let Some(addresses) = host.fixed_addresses() {
            return Ok(addresses);
        }
        let place = Arc::clone(&self.threads).acquire_owned().await.map_err(io::Error::other)?;
        let (lookup, name) = (Arc::clone(&self.lookup), host.to_string());
        // A lookup cannot be cancelled, so its thread keeps the place after the client has left.
        let resolving = os::on_new_thread(move || {
            let _held = place;
            lookup(&name)
        });
        resolving.await?
    }
}

/// The first that answers. The families take turns, since one of them often leads nowhere.
pub async fn connect(addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    let (preferred, others): (Vec<IpAddr>, Vec<IpAddr>) =
        addresses.iter().partition(|address| address.is_ipv4() == addresses[0].is_ipv4());
    let mut untried: Vec<_> =
        (0..limits::ADDRESSES_PER_FAMILY).flat_map(|turn| [preferred.get(turn), others.get(turn)]).flatten().collect();
    untried.reverse();
    let mut attempts = JoinSet::new();
    let mut failure = io::Error::other("it has no address");
    loop {
        if let Some(address) = untried.pop() {
            attempts.spawn(TcpStream::connect(SocketAddr::new(*address, port)));
        }
        tokio::select! {
            () = sleep(limits::ADDRESS_HEAD_START), if !untried.is_empty() => {}
            attempt = attempts.join_next() => match attempt.transpose()? {
                Some(Ok(stream)) => return stream.set_nodelay(true).map(|()| stream),
                Some(Err(error)) => failure = error,
                None => return Err(failure),
            }
        }
    }
}
