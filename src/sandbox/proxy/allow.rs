//! What a sandbox's `network` option allows.

use std::net::{IpAddr, SocketAddr};

use super::address::is_public;
use super::destination::{Destination, Host};

#[derive(Clone, Debug)]
pub struct AllowList {
    any_public: bool,
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
struct Entry {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug)]
enum Hosts {
    One(Host),
    Below(String),
}

impl AllowList {
    pub fn nothing() -> Self {
        Self { any_public: false, entries: Vec::new() }
    }

    pub fn any_public() -> Self {
        Self { any_public: true, entries: Vec::new() }
    }

    pub fn parse(entries: &[String]) -> Result<Self, String> {
        let entries = entries.iter().map(|entry| {
            Entry::parse(entry).ok_or_else(|| {
                format!(
                    "sandbox.network has the entry {entry:?}, which is no ASCII name or address with an optional \
                     port, such as 'example.com', '*.example.com' or '127.0.0.1:4873'"
                )
            })
        });
        Ok(Self { any_public: false, entries: entries.collect::<Result<_, _>>()? })
    }

    /// The listed loopback ports. `localhost` gives 127.0.0.1 alone: a relay on `::1` would accept a client that
    /// it may not be able to serve, and that client would then not try the other address.
    pub fn loopback_addresses(&self) -> Vec<SocketAddr> {
        let loopback = self.entries.iter().filter(|entry| entry.is_loopback());
        let mut addresses: Vec<_> =
            loopback.filter_map(|entry| Some(SocketAddr::new(*entry.addresses().first()?, entry.port?))).collect();
        addresses.sort_unstable();
        addresses.dedup();
        addresses
    }

    /// Where a relay on one of those leads, in the order to try. A server on `localhost` may have either address.
    pub fn targets_of(&self, listed: SocketAddr) -> Vec<SocketAddr> {
        let other = SocketAddr::from((std::net::Ipv6Addr::LOCALHOST, listed.port()));
        let is_named = self
            .for_port(listed.port())
            .any(|entry| [listed, other].iter().all(|it| entry.addresses().contains(&it.ip())));
        [listed].into_iter().chain((is_named && listed != other).then_some(other)).collect()
    }

    /// Inside, the loopback is the sandbox's own, but for single ports.
    pub fn has_whole_loopback(&self) -> bool {
        self.entries.iter().any(|entry| entry.is_loopback() && entry.port.is_none())
    }

    pub(super) fn reaches_other_machines(&self) -> bool {
        self.any_public || !self.entries.iter().all(Entry::is_loopback)
    }

    /// Asked before a name is resolved, since a lookup itself carries data out.
    pub(super) fn allows_host(&self, Destination { host, port }: &Destination) -> bool {
        let is_named = |entry: &Entry| match &entry.hosts {
            Hosts::One(listed) => listed == host,
            Hosts::Below(domain) => host.is_below(domain),
        };
        self.any_public
            || self.for_port(*port).any(is_named)
            || host.fixed_addresses().into_iter().flatten().any(|address| self.lists(address, *port))
    }

    /// For an address of a host that is allowed. `own` are this machine's.
    pub(super) fn allows_address(&self, address: IpAddr, port: u16, own: &[IpAddr]) -> bool {
        is_public(address, own) || self.lists(address, port)
    }

    fn lists(&self, address: IpAddr, port: u16) -> bool {
        self.for_port(port).any(|entry| entry.addresses().contains(&address.to_canonical()))
    }

    fn for_port(&self, port: u16) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.port.is_none_or(|listed| listed == port))
    }
}

impl Entry {
    fn parse(text: &str) -> Option<Self> {
        let domain = text.strip_prefix("*.");
        let (host, port) = Host::with_port(domain.unwrap_or(text))?;
        let hosts = match (domain, host) {
            (None, host) => Hosts::One(host),
            (Some(_), Host::Name(domain)) => Hosts::Below(domain),
            (Some(_), Host::Address(_)) => return None,
        };
        Some(Self { hosts, port })
    }

    /// Those that it lists literally.
    fn addresses(&self) -> Vec<IpAddr> {
        match &self.hosts {
            Hosts::One(host) => host.fixed_addresses().unwrap_or_default(),
            Hosts::Below(_) => Vec::new(),
        }
    }

    fn is_loopback(&self) -> bool {
        matches!(&self.hosts, Hosts::One(host) if host.is_loopback())
    }
}
