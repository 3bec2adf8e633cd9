//! Hosts, ports and URLs, read in one way for the allow-list and for requests.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use hyper::header::HeaderValue;

const MAX_NAME_BYTES: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    /// In lower case, without a trailing dot.
    Name(String),
    /// Never in the IPv4-mapped form.
    Address(IpAddr),
}

impl Host {
    /// Reads `host` or `host:port`. An IPv6 address needs brackets only before a port.
    pub fn with_port(text: &str) -> Option<(Self, Option<u16>)> {
        if let Some(host) = Self::parse(text) {
            return Some((host, None));
        }
        let (host, port) = text.rsplit_once(':')?;
        let is_plain = port.bytes().all(|byte| byte.is_ascii_digit()) && (host.starts_with('[') || !host.contains(':'));
        let port = port.parse().ok().filter(|port| is_plain && *port != 0)?;
        Some((Self::parse(host)?, Some(port)))
    }

    fn parse(text: &str) -> Option<Self> {
        let bare = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = bare.parse::<Ipv6Addr>() {
            return Some(Self::Address(address.to_canonical()));
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        if let Ok(address) = name.parse::<Ipv4Addr>() {
            return Some(Self::Address(address.into()));
        }
        let is_label = |label: &str| {
            !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        // Resolvers take `127.1` and `0x7f000001` for addresses.
        let last = name.rsplit('.').next()?;
        let is_number = match last.strip_prefix("0x") {
            Some(digits) => digits.bytes().all(|byte| byte.is_ascii_hexdigit()),
            None => last.bytes().all(|byte| byte.is_ascii_digit()),
        };
        (name.len() <= MAX_NAME_BYTES && name.split('.').all(is_label) && !is_number).then_some(Self::Name(name))
    }

    /// What it stands for, if no name server has a say in that.
    pub fn fixed_addresses(&self) -> Option<Vec<IpAddr>> {
        match self {
            Self::Address(address) => Some(vec![*address]),
            Self::Name(name) => (name == "localhost" || self.is_below("localhost"))
                .then(|| vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]),
        }
    }

    pub fn is_loopback(&self) -> bool {
        self.fixed_addresses().is_some_and(|addresses| addresses.iter().all(IpAddr::is_loopback))
    }

    pub fn is_below(&self, domain: &str) -> bool {
        matches!(self, Self::Name(name) if name.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.')))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(formatter),
            Self::Address(IpAddr::V4(address)) => address.fmt(formatter),
            Self::Address(IpAddr::V6(address)) => write!(formatter, "[{address}]"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

impl Destination {
    pub fn of(url: &Uri, default_port: Option<u16>) -> Option<Self> {
        let (host, port) = Host::with_port(url.authority()?.as_str().rsplit('@').next()?)?;
        Some(Self { host, port: port.or(default_port)? })
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

/// The server of an http or https URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub destination: Destination,
    pub is_secure: bool,
}

impl Origin {
    pub fn of(url: &Uri) -> Option<Self> {
        let is_secure = match url.scheme_str()? {
            "http" => false,
            "https" => true,
            _ => return None,
        };
        Some(Self { destination: Destination::of(url, Some(usual_port(is_secure)))?, is_secure })
    }

    /// As the `Host` header has it.
    pub fn authority(&self) -> String {
        let Destination { host, port } = &self.destination;
        if *port == usual_port(self.is_secure) { host.to_string() } else { self.destination.to_string() }
    }
}

fn usual_port(is_secure: bool) -> u16 {
    if is_secure { 443 } else { 80 }
}

/// The URL's user and password, as a header gives them.
pub fn basic_credentials(url: &Uri) -> Option<HeaderValue> {
    let (given, _) = url.authority()?.as_str().rsplit_once('@')?;
    let mut credentials: Vec<u8> = percent_encoding::percent_decode_str(given).collect();
    if !given.contains(':') {
        credentials.push(b':');
    }
    format!("Basic {}", BASE64_STANDARD.encode(credentials)).parse().ok()
}
