//! The secret goes to its target, and nowhere else.

use tokio::io::AsyncWriteExt;

use super::support::*;
use crate::os::Environment;
use crate::sandbox::proxy::{Proxy, Route, limits};

async fn served(reply: &str, change: impl FnOnce(Route) -> Route) -> (Running, Mock) {
    let server = Mock::new(reply).await;
    (start(list(&[]), &[], vec![change(route(format!("http://{}/v1/?version=1", server.address)))]).await, server)
}

#[test]
fn the_routes_headers_replace_the_clients() {
    run(async {
        let (running, server) = served(OK, |route| route).await;
        let headers = "Authorization: dummy\r\nx-api-key: dummy\r\nx-key: dummy\r\nx-key: dummy\r\nrange: dummy\r\n\
            accept-encoding: dummy\r\nconnection: x-key\r\nx-kept: 1\r\n";
        assert_reply(&running.ask("POST /model/messages?beta=true&%76ersion=2", headers, "{}").await, 200, "hello");
        let request = server.requests().remove(0);
        assert!(
            request.starts_with("POST /v1/messages?version=1&beta=true ") && !request.contains("dummy"),
            "{request}"
        );
        for text in [KEY, "accept-encoding: identity", "x-kept: 1", &format!("host: {}", server.address), "\r\n{}"] {
            assert!(request.contains(text), "{request}");
        }
    });
}

#[test]
fn only_the_listed_methods_and_paths_are_served() {
    run(async {
        let (running, server) = served(OK, |route| route).await;
        let paths = "/ /model /model/messages /model/models/ /model/models/x /modelx/models /model//models \
            /model/x/../models /model/%2e%2E/models /model%2Fmodels /model/models%5c /model/%6dodels";
        for path in paths.split(' ') {
            assert_reply(&running.get(path).await, 403, "");
        }
        assert_reply(&running.ask("GET /model/messages", "upgrade: WebSocket\r\n", "").await, 426, "");
        assert!(server.requests().is_empty());
        assert_reply(&running.get("/model/models").await, 200, "hello");
    });
}

#[test]
fn without_paths_the_target_alone_is_served() {
    run(async {
        let (running, server) = served(OK, |route| Route { paths: None, ..route }).await;
        for line in ["GET /model/x", "GET /model?x", "TRACE /model"] {
            assert_reply(&running.ask(line, "", "").await, 403, "");
        }
        assert_reply(&running.ask("DELETE /model", "", "").await, 200, "hello");
        assert!(server.requests()[0].starts_with("DELETE /v1/?version=1 "));
    });
}

#[test]
fn a_route_lends_other_requests_neither_its_headers_nor_its_connection() {
    run(async {
        let server = Mock::new(OK).await;
        for (allowed, status) in [(list(&[]), 403), (list(&["127.0.0.1"]), 200)] {
            let running = start(allowed, &[], vec![route(format!("http://{}", server.address))]).await;
            let plain = request(&format!("GET http://{}/model/models", server.address), "", "");
            let mut client = running.send(&(request("GET /model/models", "", "") + &plain)).await;
            assert_reply(&read_message(&mut client).await, 200, "hello");
            assert_reply(&read_message(&mut client).await, status, "");
        }
        assert_eq!(server.requests().iter().map(|it| it.contains(KEY)).collect::<Vec<_>>(), [true, true, false]);
    });
}

#[test]
fn a_redirect_is_handed_back_without_the_secret() {
    run(async {
        let reply = format!(
            "HTTP/1.1 307 {KEY}\r\nlocation: /{KEY}\r\n{KEY}: 1\r\ntrailer: x\r\ntransfer-encoding: chunked\r\n\r\n\
             {:x}\r\n{KEY}\r\n0\r\nx: {KEY}\r\n\r\n",
            KEY.len()
        );
        let (running, server) = served(&reply, |route| route).await;
        let clean = running.ask("GET /model/models", "te: trailers\r\n", "").await;
        assert_reply(&clean, 307, "location: /[redacted]\r\n");
        assert!(clean.contains("\r\n\r\n[redacted]") && !clean.contains(KEY), "{clean}");
        assert_eq!(server.requests().len(), 1);
        let (control, _server) = served(&reply, |route| Route { secrets: vec![], ..route }).await;
        assert_eq!(control.get("/model/models").await.matches(KEY).count(), 4);
    });
}

#[test]
fn an_encoded_reply_is_withheld() {
    run(async {
        for header in ["content-encoding: gzip\r\ntransfer-encoding: chunked", "transfer-encoding: gzip, chunked"] {
            let (running, _server) = served(&format!("HTTP/1.1 200 OK\r\n{header}\r\n\r\n0\r\n\r\n"), |it| it).await;
            assert_reply(&running.get("/model/models").await, 502, "cod");
        }
    });
}

#[test]
fn events_stream_as_they_come_and_a_broken_stream_stays_broken() {
    run(async {
        let (listener, address) = listen().await;
        let running = start(list(&[]), &[], vec![route(format!("http://{address}"))]).await;
        let mut client = running.send(&request("POST /model/messages", "", "{}")).await;
        let (mut server, _) = listener.accept().await.unwrap();
        read_message(&mut server).await;
        server.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 1000\r\n\r\n").await.unwrap();
        assert_reply(&read_until(&mut client, "\r\n\r\n").await, 200, "chunked");
        let first = format!("data: one\n\ndata: {}", &KEY[..9]);
        for (sent, received) in [(first, "data: one\n\ndata: "), (format!("{}\n\n", &KEY[9..]), "[redacted]\n\n")] {
            server.write_all(sent.as_bytes()).await.unwrap();
            read_until(&mut client, "\r\n").await;
            assert_eq!(read_until(&mut client, "\r\n").await, format!("{received}\r\n"));
        }
        drop(server);
        assert_eq!(read_until(&mut client, "never").await, "");
    });
}

#[test]
fn a_body_is_judged_whole_before_it_is_sent() {
    run(async {
        let check = |body: &[u8]| if body.ends_with(b"good") { Ok(()) } else { Err("not good".to_owned()) };
        let (running, server) = served(OK, |route| Route { check: Some(check), ..route }).await;
        let (post, chunked) = ("POST /model/messages", "transfer-encoding: chunked\r\n");
        let long = "x".repeat(2 << 20);
        assert_reply(&running.ask(post, "", "bad").await, 403, "not good");
        assert_reply(&running.ask(post, "", &long).await, 403, "not good");
        assert_reply(&running.ask(post, "content-encoding: zstd\r\n", "good").await, 403, "encoded");
        let too_long = format!("content-length: {}\r\n", limits::CHECKED_BODY_BYTES + 1);
        assert_reply(&running.ask(post, &too_long, "").await, 413, "");
        assert!(server.requests().is_empty());
        assert_reply(&running.get("/model/models").await, 200, "hello");
        assert_reply(&running.ask(post, "", &(long + "good")).await, 200, "hello");
        // More than the budget would hold, if a share were not given back.
        for _ in 0..3 {
            let mut client = running.send(&(request(post, chunked, "") + "2\r\ngo\r\n2\r\nod\r\n0\r\n\r\n")).await;
            assert_reply(&read_message(&mut client).await, 200, "hello");
            assert!(server.requests().pop().unwrap().ends_with("\r\n\r\ngood"));
        }
    });
}

#[test]
fn a_bad_route_is_refused_without_its_secret() {
    let good = || route(format!("https://a.test/{KEY}"));
    let with_header = |name: &str, value: String| vec![Route { headers: vec![(name.into(), value)], ..good() }];
    for (routes, cause) in [
        (vec![route(format!("wss://a.test/{KEY}"))], "http or https"),
        (vec![Route { prefix: "model".into(), ..good() }], "plain path"),
        (with_header("x-key", format!("{KEY}\r\nx: y")), "invalid value"),
        (with_header("x key", KEY.into()), "invalid name"),
        (with_header("Host", KEY.into()), "sets itself"),
        (vec![good(), good()], "two routes"),
    ] {
        assert!(!format!("{routes:?}").contains(KEY));
        let error = Proxy::new(list(&[]), &Environment::default(), routes).unwrap_err();
        assert!(error.contains(cause) && !error.contains(KEY), "{error}");
    }
}
