//! Joins a sandbox's loopback to the host's. Process 1 makes the sockets and hands them out, so nothing relays inside.

use std::collections::HashSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;

use nix::sys::socket::{AddressFamily, MsgFlags, SockFlag, SockType, send, socketpair};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Mutex;

use super::actions::Kind;
use super::plan::Plan;
use crate::os::unix::sys;
use crate::sandbox::error::SandboxError;
use crate::sandbox::policy::{PROXY_PORT, Policy, Port};
use crate::sandbox::proxy::{AllowList, Proxy};

#[derive(Debug)]
pub struct Network {
    channel: OwnedFd,
    /// Where each listener that process 1 sends leads, in order. `None` is the proxy.
    exits: Vec<Option<Arc<[SocketAddr]>>>,
    /// On the host's loopback, each with its port inside.
    published: Vec<(TcpListener, u16)>,
    is_shared: bool,
}

impl Network {
    /// `None` if the sandbox and the host have nothing to exchange.
    pub fn plan(policy: &Policy, is_shared: bool, plan: &mut Plan) -> Result<Option<(Self, Arc<Proxy>)>, SandboxError> {
        if !(is_shared || policy.has_proxy() || !policy.ports.is_empty()) {
            return Ok(None);
        }
        let allowed = policy.network.clone().unwrap_or_else(AllowList::nothing);
        let listed = allowed.loopback_addresses();
        for port in listed.iter().map(SocketAddr::port).chain([PROXY_PORT].into_iter().filter(|_| policy.has_proxy())) {
            if policy.ports.iter().any(|published| published.inside == port) {
                return Err(SandboxError::Invalid(format!(
                    "sandbox.ports cannot have {port}: inside, that port leads out of the sandbox"
                )));
            }
        }
        if listed.iter().any(|address| address.port() == PROXY_PORT) {
            return Err(SandboxError::Invalid(format!(
                "sandbox.network cannot have port {PROXY_PORT}: it is the proxy's"
            )));
        }
        let mut published = HashSet::new();
        if let Some(Port { host, .. }) = policy.ports.iter().find(|port| !published.insert(port.host)) {
            return Err(SandboxError::Invalid(format!("sandbox.ports has {host} twice")));
        }
        let proxy =
            Proxy::new(allowed.clone(), &policy.host_env, policy.routes.clone()).map_err(SandboxError::Invalid)?;
        let (channel, theirs) = socketpair(AddressFamily::Unix, SockType::SeqPacket, None, SockFlag::SOCK_CLOEXEC)
            .map_err(SandboxError::system("make a socket"))?;
        let number = plan.pass(theirs);
        plan.add(Kind::Channel, 0, number, &[]);
        let exits: Vec<_> =
            policy.has_proxy().then_some(None).into_iter().chain(listed.into_iter().map(Some)).collect();
        for exit in &exits {
            let address = match exit.map_or(Ipv4Addr::LOCALHOST.into(), |address| address.ip()) {
                IpAddr::V4(address) => address.octets().to_vec(),
                IpAddr::V6(address) => address.octets().to_vec(),
            };
            plan.add_bytes(Kind::Listen, 0, exit.map_or(PROXY_PORT, |address| address.port()), &address);
        }
        if is_shared {
            plan.add(Kind::Share, 0, 0, &[]);
        }
        let exits = exits.into_iter().map(|exit| exit.map(|address| allowed.targets_of(address).into())).collect();
        let published = policy.ports.iter().copied().map(publish).collect::<Result<_, _>>()?;
        Ok(Some((Self { channel, exits, published, is_shared }, Arc::new(proxy))))
    }

    /// Takes what process 1 has sent before it started the command. Gives the namespaces, if they are shared.
    pub fn attach(self, proxy: &Proxy) -> io::Result<Vec<OwnedFd>> {
        for exit in self.exits {
            let Some(listener) = sys::receive_descriptors(&self.channel)?.pop() else { continue };
            let listener = std::net::TcpListener::from(listener);
            listener.set_nonblocking(true)?;
            match (TcpListener::from_std(listener)?, exit) {
                (listener, None) => proxy.serve(listener),
                (listener, Some(targets)) => proxy.relay(listener, move || {
                    let targets = Arc::clone(&targets);
                    Box::pin(async move { TcpStream::connect(&*targets).await })
                }),
            }
        }
        let namespaces = if self.is_shared { sys::receive_descriptors(&self.channel)? } else { Vec::new() };
        let channel = Arc::new(Mutex::new(sys::watch_readable(self.channel)?));
        for (listener, port) in self.published {
            let channel = Arc::clone(&channel);
            proxy.relay(listener, move || Box::pin(dial_inside(Arc::clone(&channel), port)));
        }
        Ok(namespaces)
    }
}

fn publish(Port { inside, host }: Port) -> Result<(TcpListener, u16), SandboxError> {
    const BACKLOG: u32 = 1024;
    let listen = || {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, host).into())?;
        socket.listen(BACKLOG)
    };
    listen()
        .map(|listener| (listener, inside))
        .map_err(SandboxError::system(&format!("publish a port on 127.0.0.1:{host}")))
}

/// A server that listens on `localhost` may have either address.
async fn dial_inside(channel: Arc<Mutex<AsyncFd<OwnedFd>>>, port: u16) -> io::Result<TcpStream> {
    let sockets = {
        let channel = channel.lock().await;
        send(channel.as_raw_fd(), &[0], MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL)?;
        channel.async_io(Interest::READABLE, sys::receive_descriptors).await?
    };
    let mut refusal = io::Error::from(io::ErrorKind::ConnectionRefused);
    for (socket, address) in
        sockets.into_iter().zip([(Ipv4Addr::LOCALHOST, port).into(), SocketAddr::from((Ipv6Addr::LOCALHOST, port))])
    {
        let socket = std::net::TcpStream::from(socket);
        socket.set_nonblocking(true)?;
        match TcpSocket::from_std_stream(socket).connect(address).await {
            Ok(stream) => return Ok(stream),
            Err(error) => refusal = error,
        }
    }
    Err(refusal)
}
