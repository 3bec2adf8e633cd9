//! The proxy that the host's own variables name.

use std::net::IpAddr;

use hyper::Uri;
use hyper::header::HeaderValue;
use ipnet::IpNet;

use super::destination::{Destination, Host, Origin, basic_credentials};
use crate::os::Environment;

pub struct Parent {
    pub variable: String,
    pub origin: Origin,
    pub credentials: Option<HeaderValue>,
}

/// A variable that cannot be honoured is an error only where it would be used.
pub struct Parents {
    plain: Result<Option<Parent>, String>,
    secure: Result<Option<Parent>, String>,
    exceptions: Result<Vec<Exception>, String>,
}

enum Exception {
    Everything,
    Range(IpNet),
    /// With the names below it.
    Host(Host, Option<u16>),
}

impl Parents {
    pub fn new(env: &Environment) -> Self {
        let parent = |name| variable(env, name).or_else(|| variable(env, "all_proxy")).map(Parent::parse).transpose();
        let exceptions = variable(env, "no_proxy").map_or(Ok(Vec::new()), |(variable, list)| {
            let entries = list.split([',', ';', ' ', '\t', '\n']).filter(|entry| !entry.is_empty());
            let refusal = |entry| format!("{variable} has the entry {entry:?}, which is no name, address or range");
            entries.map(|entry| Exception::parse(entry).ok_or_else(|| refusal(entry))).collect()
        });
        Self { plain: parent("http_proxy"), secure: parent("https_proxy"), exceptions }
    }

    /// Fails if `choose` could.
    pub fn check(&self) -> Result<(), String> {
        for parent in [&self.secure, &self.plain] {
            self.unless_excepted(parent, |exception| matches!(exception, Exception::Everything))?;
        }
        Ok(())
    }

    pub fn choose(&self, destination: &Destination, is_secure: bool) -> Result<Option<&Parent>, String> {
        // It would be the parent's loopback.
        if destination.host.is_loopback() {
            return Ok(None);
        }
        let parent = if is_secure { &self.secure } else { &self.plain };
        self.unless_excepted(parent, |exception| exception.covers(destination))
    }

    fn unless_excepted<'a>(
        &self,
        parent: &'a Result<Option<Parent>, String>,
        applies: impl Fn(&Exception) -> bool,
    ) -> Result<Option<&'a Parent>, String> {
        if matches!(parent, Ok(None)) || self.exceptions.as_ref()?.iter().any(applies) {
            return Ok(None);
        }
        Ok(parent.as_ref()?.as_ref())
    }
}

/// Its name and value. Lower case comes first, as in curl.
fn variable(env: &Environment, name: &str) -> Option<(String, String)> {
    [name.to_owned(), name.to_ascii_uppercase()].into_iter().find_map(|name| {
        let value = env.get(&name)?.to_string_lossy().trim().to_owned();
        (!value.is_empty()).then_some((name, value))
    })
}

impl Parent {
    /// The error leaves out the value, which may hold a password.
    fn parse((variable, value): (String, String)) -> Result<Self, String> {
        let url = if value.contains("://") { value } else { format!("http://{value}") };
        if url.to_ascii_lowercase().starts_with("socks") {
            return Err(format!("{variable} names a SOCKS proxy, but a sandbox can use only an http or https proxy"));
        }
        match url.parse::<Uri>().ok().and_then(|url| Some((Origin::of(&url)?, basic_credentials(&url)))) {
            Some((origin, credentials)) => Ok(Self { variable, origin, credentials }),
            None => Err(format!("{variable} is not the URL of an http or https proxy")),
        }
    }
}

impl Exception {
    fn parse(entry: &str) -> Option<Self> {
        if entry == "*" {
            return Some(Self::Everything);
        }
        if let Some(range) = entry.parse().ok().or_else(|| starred_range(entry)) {
            return Some(Self::Range(range));
        }
        let (host, port) = Host::with_port(entry.trim_start_matches(['*', '.']))?;
        Some(Self::Host(host, port))
    }

    fn covers(&self, Destination { host, port }: &Destination) -> bool {
        match self {
            Self::Everything => true,
            Self::Range(range) => matches!(host, Host::Address(address) if range.contains(address)),
            Self::Host(listed, listed_port) => {
                listed_port.is_none_or(|listed| listed == *port)
                    && (listed == host || matches!(listed, Host::Name(domain) if host.is_below(domain)))
            }
        }
    }
}

/// Such as `192.168.*`.
fn starred_range(entry: &str) -> Option<IpNet> {
    let fixed = entry.strip_suffix(".*")?.trim_end_matches(".*").split('.');
    let mut octets: Vec<u8> = fixed.map(|octet| octet.parse().ok()).collect::<Option<_>>()?;
    let bits = u8::try_from(octets.len() * 8).ok()?;
    octets.resize(4, 0);
    IpNet::new(IpAddr::from(<[u8; 4]>::try_from(octets).ok()?), bits).ok()
}
