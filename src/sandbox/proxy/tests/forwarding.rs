//! Tunnels and plain requests.

use tokio::io::AsyncWriteExt;

use super::support::*;
use crate::sandbox::proxy::{AllowList, limits};

#[test]
fn a_plain_request_goes_to_the_host_that_was_checked() {
    run(async {
        let server = Mock::new(OK).await;
        let running = start(list(&["a.test", &server.address.to_string()]), &[], vec![]).await;
        let port = server.address.port();
        let headers = "Proxy-Authorization: x\r\nConnection: x-hop\r\nX-Hop: 1\r\nX-Kept: 1\r\n";
        assert_reply(&running.ask(&format!("POST http://me@A.test.:{port}?q"), headers, "body").await, 200, "hello");
        let request = server.requests().remove(0);
        assert!(request.starts_with("POST /?q HTTP/1.1\r\n") && request.ends_with("\r\n\r\nbody"), "{request}");
        let mut headers: Vec<_> = request.lines().filter(|line| line.contains(": ")).collect();
        headers.sort_unstable();
        assert_eq!(headers, ["X-Kept: 1", "content-length: 4", &format!("host: a.test:{port}")]);
        assert_eq!(*running.lookups.lock(), ["a.test"]);
        assert!(running.proxy.denied_hosts().is_empty());
    });
}

#[test]
fn loopback_is_reached_only_where_it_is_listed() {
    run(async {
        let server = Mock::new(OK).await;
        let port = server.address.port();
        for host in ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "a.test"] {
            let lines = [format!("GET http://{host}:{port}/"), format!("CONNECT {host}:{port}")];
            for allowed in [AllowList::nothing(), AllowList::any_public(), list(&["a.test", "127.0.0.1:1"])] {
                let running = start(allowed, &[], vec![]).await;
                for line in &lines {
                    assert_reply(&running.ask(line, "", "").await, 403, "to sandbox.network");
                }
                assert_eq!(running.proxy.denied_hosts().len(), 1);
            }
            let running = start(list(&["a.test", &server.address.to_string()]), &[], vec![]).await;
            for line in &lines {
                assert_reply(&running.ask(line, "", "").await, 200, "");
            }
        }
        assert_eq!(server.requests().len(), 4);
    });
}

#[test]
fn unlisted_names_are_recorded_within_a_bound_and_never_resolved() {
    run(async {
        let running = start(list(&["listed.test"]), &[], vec![]).await;
        for line in ["CONNECT a.test:443", "GET http://A.test/", "CONNECT a.test:22"] {
            assert_reply(&running.ask(line, "", "").await, 403, "Add 'a.test");
        }
        assert_eq!(running.proxy.denied_hosts(), ["a.test", "a.test:22"]);
        for number in 0..limits::DENIED_HOSTS {
            running.get(&format!("http://host{number}.test/")).await;
        }
        assert_eq!(running.proxy.denied_hosts().len(), limits::DENIED_HOSTS);
        assert!(running.lookups.lock().is_empty());
    });
}

#[test]
fn what_cannot_be_passed_on_is_explained() {
    run(async {
        let running = start(list(&["unknown.test"]), &[], vec![]).await;
        assert_reply(
            &running.get("http://unknown.test/").await,
            502,
            "unknown.test:80 cannot be reached: no such name",
        );
        for line in
            ["CONNECT unknown.test", "GET ftp://unknown.test/", "GET http://unknown.test:99999/", "GET http://127.1/"]
        {
            assert_reply(&running.ask(line, "", "").await, 400, "");
        }
        let many = "x: y\r\n".repeat(limits::HEADERS);
        assert_reply(&running.ask("GET http://unknown.test/", &many, "").await, 431, "");
    });
}

#[test]
fn a_connection_is_kept_for_its_own_server_alone() {
    run(async {
        let server = Mock::new(OK).await;
        let closing = Mock::new("HTTP/1.0 200 OK\r\nconnection: close\r\n\r\nhello").await;
        let running = start(list(&["127.0.0.1"]), &[], vec![]).await;
        let mut client = running.send("").await;
        for address in [server.address, server.address, closing.address, closing.address, server.address] {
            client.write_all(request(&format!("GET http://{address}/"), "", "").as_bytes()).await.unwrap();
            assert_reply(&read_message(&mut client).await, 200, "hello");
        }
        assert_eq!((server.connections(), closing.connections()), (vec![0, 0, 1], vec![0, 1]));
    });
}
