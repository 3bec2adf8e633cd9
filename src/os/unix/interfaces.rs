//! The machine's network interfaces.

use std::io;
use std::net::IpAddr;

pub fn own_addresses() -> io::Result<Vec<IpAddr>> {
    let addresses = nix::ifaddrs::getifaddrs()?.filter_map(|interface| {
        let address = interface.address?;
        address.as_sockaddr_in().map(|v4| v4.ip().into()).or_else(|| address.as_sockaddr_in6().map(|v6| v6.ip().into()))
    });
    Ok(addresses.collect())
}
