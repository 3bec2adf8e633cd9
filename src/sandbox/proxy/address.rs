//! Which addresses are public. The ranges are from IANA's registries of special-purpose addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

const SPECIAL_V4: [Ipv4Net; 15] = [
    v4([0, 0, 0, 0], 8),        // Unspecified, which Linux takes for loopback.
    v4([10, 0, 0, 0], 8),       // Private.
    v4([100, 64, 0, 0], 10),    // Shared: carriers, VPNs and a cloud's metadata.
    v4([127, 0, 0, 0], 8),      // Loopback.
    v4([168, 63, 129, 16], 32), // Azure's metadata.
    v4([169, 254, 0, 0], 16),   // Link-local, and most clouds' metadata.
    v4([172, 16, 0, 0], 12),    // Private.
    v4([192, 0, 0, 0], 24),     // Protocols, and a cloud's metadata.
    v4([192, 0, 2, 0], 24),     // Documentation.
    v4([192, 88, 99, 0], 24),   // 6to4 relays.
    v4([192, 168, 0, 0], 16),   // Private.
    v4([198, 18, 0, 0], 15),    // Benchmarks.
    v4([198, 51, 100, 0], 24),  // Documentation.
    v4([203, 0, 113, 0], 24),   // Documentation.
    v4([224, 0, 0, 0], 3),      // Multicast, reserved and broadcast.
];

const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
const SPECIAL_V6: [Ipv6Net; 3] = [
    v6(0x2001, 0, 23),     // Protocols, Teredo among them.
    v6(0x2001, 0xdb8, 32), // Documentation.
    v6(0x3fff, 0, 20),     // Documentation.
];

/// An IPv6 address that stands for an IPv4 address is judged as that one.
pub fn is_public(address: IpAddr, own: &[IpAddr]) -> bool {
    !own.contains(&address)
        && match address {
            IpAddr::V4(address) => !SPECIAL_V4.iter().any(|range| range.contains(&address)),
            IpAddr::V6(address) => match embedded(address) {
                Some(inner) => is_public(inner.into(), own),
                None => GLOBAL_V6.contains(&address) && !SPECIAL_V6.iter().any(|range| range.contains(&address)),
            },
        }
}

/// The IPv4-mapped, NAT64 and 6to4 forms.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        _ => None,
    }
}

const fn v4([a, b, c, d]: [u8; 4], bits: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), bits)
}

const fn v6(first: u16, second: u16, bits: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), bits)
}
