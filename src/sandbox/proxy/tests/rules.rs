//! The pure functions. Nothing is dialled or resolved.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::support::list;
use crate::sandbox::proxy::AllowList;
use crate::sandbox::proxy::address::is_public;
use crate::sandbox::proxy::destination::{Destination, Host};
use crate::sandbox::proxy::parent::Parents;

fn to(text: &str) -> Destination {
    let (host, port) = Host::with_port(text).unwrap();
    Destination { host, port: port.unwrap() }
}

fn ip(text: &str) -> IpAddr {
    text.parse().unwrap()
}

#[test]
fn only_public_addresses_are_public() {
    let own = [ip("93.184.216.35"), ip("2606:2800::2")];
    let special = "0.0.0.0 0.1.2.3 10.0.0.1 100.100.100.200 127.0.0.1 127.255.0.1 168.63.129.16 169.254.169.254 \
        172.16.0.1 172.31.255.255 192.0.0.192 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 93.184.216.35 \
        :: ::1 ::7f00:1 ::ffff:10.0.0.1 ::ffff:0:a00:1 64:ff9b::a9fe:a9fe 64:ff9b:1::808:808 2002:7f00:1:: 2001::1 \
        2001:db8::1 fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1 2606:2800::2 ::ffff:93.184.216.35";
    for address in special.split(' ') {
        assert!(!is_public(ip(address), &own), "{address}");
    }
    let public = "1.1.1.1 93.184.216.34 100.128.0.1 172.15.0.1 172.32.0.1 223.255.255.255 2606:2800::1 \
        2001:4860::1 ::ffff:1.1.1.1 64:ff9b::101:101";
    for address in public.split(' ') {
        assert!(is_public(ip(address), &own), "{address}");
    }
}

#[test]
fn entries_match_by_name_and_port() {
    let allowed = list(&["Example.COM.", "*.wild.test", "port.test:8443", "[::1]:80", "10.0.0.1", "localhost:90"]);
    for text in
        "example.com:1 EXAMPLE.com.:443 a.b.wild.test:80 port.test:8443 localhost:80 [::ffff:10.0.0.1]:5 127.0.0.1:90"
            .split(' ')
    {
        assert!(allowed.allows_host(&to(text)), "{text}");
    }
    for text in
        "a.example.com:80 example.com.a.test:80 wild.test:80 awild.test:80 port.test:443 127.0.0.1:80".split(' ')
    {
        assert!(!allowed.allows_host(&to(text)), "{text}");
    }
    assert!(allowed.allows_address(ip("10.0.0.1"), 5, &[]) && allowed.allows_address(ip("::1"), 80, &[]));
    assert!(!allowed.allows_address(ip("10.0.0.2"), 5, &[]) && !allowed.allows_address(ip("::1"), 81, &[]));
    assert!(!AllowList::nothing().allows_host(&to("example.com:443")));
}

#[test]
fn a_bad_entry_is_named() {
    let bad = "|*|*.|a.*.test|*a.test|https://a.test|a.test/|a.test:|a.test:0|a.test:65536|a.test:+80|a..test|a b|\
        bücher.test|127.1|0x7f000001|010.0.0.1|10.0.0.0/8|*.10.0.0.1|[a.test]|me@a.test|fe80::1%eth0";
    for entry in bad.split('|') {
        let error = AllowList::parse(&["good.test".into(), entry.into()]).unwrap_err();
        assert!(error.contains(&format!("{entry:?}")), "{error}");
    }
}

#[test]
fn loopback_ports_are_given_once() {
    let allowed = list(&["127.0.0.1:4873", "LOCALHOST:4873", "[::1]:80", "localhost", "10.0.0.1:80", "a.test:80"]);
    assert_eq!(
        allowed.loopback_addresses(),
        ["127.0.0.1:4873", "[::1]:80"].map(|it| it.parse::<SocketAddr>().unwrap())
    );
}

#[test]
fn the_variables_choose_a_parent() {
    let exceptions = "a.test, .b.test,*.c.test,d.test:8443,10.0.0.0/8,192.168.*,fc00::1";
    let env = [("https_proxy", "p.test:1"), ("HTTPS_PROXY", "p.test:2"), ("http_proxy", ""), ("ALL_PROXY", "p.test:3")];
    let parents = Parents::new(&env.into_iter().chain([("NO_PROXY", exceptions)]).collect());
    let port = |text, is_secure| parents.choose(&to(text), is_secure).unwrap().map(|it| it.origin.destination.port);
    for text in ["other.test:443", "aa.test:443", "d.test:443", "192.169.0.1:443"] {
        assert_eq!((port(text, true), port(text, false)), (Some(1), Some(3)), "{text}");
    }
    for text in "a.test:1 x.a.test:1 b.test:1 x.c.test:1 d.test:8443 10.1.2.3:1 192.168.7.7:1 [fc00::1]:1 localhost:1"
        .split(' ')
    {
        assert_eq!(port(text, true), None, "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_ipv4_address_is_judged_alike_in_every_form(bits: u32) {
        let address = Ipv4Addr::from_bits(bits);
        for form in [format!("::ffff:{address}"), format!("64:ff9b::{address}")] {
            prop_assert_eq!(is_public(ip(&form), &[]), is_public(address.into(), &[]));
            prop_assert!(!is_public(ip(&form), &[address.into()]));
        }
    }

    #[test]
    fn a_host_reads_back_as_it_is_written(text in r"(\[|\]|::|:|\.|\*|[aFx]|[0-9]{1,3}|é){0,8}") {
        if let Some((host, port)) = Host::with_port(&text) {
            let destination = Destination { host, port: port.unwrap_or(443) };
            prop_assert_eq!(&to(&destination.to_string()), &destination);
            prop_assert!(list(&[&text]).allows_host(&destination));
        }
    }

    #[test]
    fn variables_that_pass_the_check_always_give_a_way(
        url in r"(https?://|socks5://)?[a:@%1.\[\]]{0,8}",
        exceptions in r"([a1*./:,]|\.\*|1\.){0,12}",
    ) {
        let parents = Parents::new(&[("all_proxy", url), ("no_proxy", exceptions)].into_iter().collect());
        prop_assert_eq!(parents.check().is_ok(), parents.choose(&to("other.test:443"), true).is_ok());
    }
}
