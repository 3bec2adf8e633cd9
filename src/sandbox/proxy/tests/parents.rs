//! The host's own proxy and certificates.

use tokio::io::AsyncWriteExt;

use super::support::*;
use crate::sandbox::proxy::{AllowList, Proxy};

#[test]
fn requests_and_tunnels_go_through_the_parent_with_its_credentials() {
    run(async {
        let parent = Mock::new("HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").await;
        let url = format!("http://me:p%40ss@{}", parent.address);
        let running =
            start(list(&["unknown.test", "a.test"]), &[("http_proxy", &url), ("HTTPS_PROXY", &url)], vec![]).await;
        assert_reply(&running.get("http://unknown.test/x").await, 200, "");
        let mut tunnel = running.send(&(request("CONNECT unknown.test:443", "", "") + "inner\r\n\r\n")).await;
        for _ in ["the proxy's", "the parent's"] {
            assert_reply(&read_message(&mut tunnel).await, 200, "");
        }
        assert_reply(&running.get("http://unknown.other.test/").await, 403, "sandbox.network");
        assert_reply(&running.get("http://a.test/").await, 403, "not public");
        let [plain, connect, inner] = parent.requests().try_into().unwrap();
        assert!(plain.starts_with("GET http://unknown.test/x ") && connect.starts_with("CONNECT unknown.test:443 "));
        assert!([plain, connect].iter().all(|request| request.contains("uthorization: Basic bWU6cEBzcw==\r\n")));
        assert_eq!(inner, "inner\r\n\r\n");
    });
}

#[test]
fn a_parents_refusal_names_its_variable() {
    run(async {
        let parent = Mock::new("HTTP/1.1 407 No\r\ncontent-length: 2\r\n\r\nno").await;
        let running = start(AllowList::any_public(), &[("ALL_PROXY", &parent.address.to_string())], vec![]).await;
        for line in ["GET http://unknown.test/", "CONNECT unknown.test:443"] {
            let reply = running.ask(line, "", "").await;
            assert_reply(&reply, 502, "ALL_PROXY");
            assert!(reply.contains("answered 407"), "{reply}");
        }
    });
}

#[test]
fn a_variable_that_cannot_be_honoured_is_refused_where_it_matters() {
    for url in ["socks5://me:password@p.test", "ftp://me:password@p.test", "http://me:password@"] {
        let env = [("ALL_PROXY", url)].into_iter().collect();
        for (allowed, routes) in [(AllowList::any_public(), vec![]), (list(&[]), vec![route("https://a.test".into())])]
        {
            let error = Proxy::new(allowed, &env, routes).unwrap_err();
            assert!(error.contains("ALL_PROXY") && !error.contains("password"), "{error}");
        }
        Proxy::new(list(&["localhost:1"]), &env, vec![route("http://localhost:1".into())]).unwrap();
    }
}

#[test]
fn a_route_trusts_what_the_variables_name() {
    run(async {
        let (tls, folder) = certify("a.test");
        let server = Mock::with_tls(OK, Some(tls)).await;
        let [folder, file, missing] =
            ["", "ca.pem", "missing"].map(|name| folder.path().join(name).display().to_string());
        for (host, variable, status, text) in [
            ("a.test", ("UNRELATED", &*file), 502, "TLS failed"),
            ("b.test", ("SSL_CERT_FILE", &file), 502, "TLS failed"),
            ("a.test", ("SSL_CERT_FILE", &missing), 502, "SSL_CERT_FILE names"),
            ("a.test", ("SSL_CERT_FILE", &file), 200, "hello"),
            ("a.test", ("SSL_CERT_DIR", &folder), 200, "hello"),
            ("a.test", ("NODE_EXTRA_CA_CERTS", &file), 200, "hello"),
        ] {
            let routes = vec![route(format!("https://{host}:{}", server.address.port()))];
            assert_reply(&start(list(&[]), &[variable], routes).await.get("/model/models").await, status, text);
        }
        assert_eq!(server.requests().len(), 3);
    });
}

#[test]
fn a_route_keeps_its_secret_from_an_https_parent() {
    run(async {
        let ((outer, parents_folder), (inner, servers_folder)) = (certify("127.0.0.1"), certify("unknown.test"));
        let (listener, address) = listen().await;
        let folders = format!("{}:{}", parents_folder.path().display(), servers_folder.path().display());
        let env = [("HTTPS_PROXY", &*format!("https://{address}")), ("SSL_CERT_DIR", &folders)];
        let running = start(list(&[]), &env, vec![route("https://unknown.test".into())]).await;
        let mut client = running.send(&request("GET /model/models", "", "")).await;
        let mut parent = outer.accept(listener.accept().await.unwrap().0).await.unwrap();
        assert_eq!(
            read_message(&mut parent).await,
            "CONNECT unknown.test:443 HTTP/1.1\r\nHost: unknown.test:443\r\n\r\n"
        );
        parent.write_all(b"HTTP/1.0 200 Connection established\r\n\r\n").await.unwrap();
        let mut server = inner.accept(parent).await.unwrap();
        assert!(read_message(&mut server).await.contains(KEY));
        server.write_all(OK.as_bytes()).await.unwrap();
        assert_reply(&read_message(&mut client).await, 200, "hello");
    });
}
