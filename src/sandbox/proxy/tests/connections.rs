//! The bounds and the ends of connections.

use std::net::SocketAddr;
use std::sync::{Arc, Barrier};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc;

use super::support::*;
use crate::os;
use crate::sandbox::proxy::destination::Host;
use crate::sandbox::proxy::resolver::Resolver;
use crate::sandbox::proxy::tasks::Tasks;
use crate::sandbox::proxy::transfer::Watched;
use crate::sandbox::proxy::{Proxy, limits};

async fn relay(proxy: &Proxy, to: SocketAddr) -> SocketAddr {
    let (listener, address) = listen().await;
    proxy.relay(listener, move || Box::pin(TcpStream::connect(to)));
    address
}

#[test]
fn tunnels_and_relays_pass_on_half_a_close() {
    run(async {
        let (listener, address) = listen().await;
        let running = start(list(&[&address.to_string()]), &[], vec![]).await;
        let mut tunnel = running.send(&(request(&format!("CONNECT {address}"), "", "") + "early")).await;
        assert_reply(&read_until(&mut tunnel, "\r\n\r\n").await, 200, "");
        let mut relayed = TcpStream::connect(relay(&running.proxy, address).await).await.unwrap();
        relayed.write_all(b"early").await.unwrap();
        for mut client in [tunnel, relayed] {
            let (mut server, _) = listener.accept().await.unwrap();
            client.shutdown().await.unwrap();
            assert_eq!(read_until(&mut server, "never").await, "early");
            let sent: Vec<u8> = (0..=250).cycle().take(4 << 20).collect();
            let mut received = Vec::new();
            let sending = async {
                server.write_all(&sent).await?;
                server.shutdown().await
            };
            tokio::try_join!(sending, client.read_to_end(&mut received)).unwrap();
            assert!(received == sent);
        }
    });
}

#[test]
fn dropping_the_proxy_ends_every_connection() {
    run(async {
        let (listener, address) = listen().await;
        let running = start(list(&[&address.to_string()]), &[], vec![]).await;
        let mut ends = vec![
            running.send("GET ").await,
            running.send(&request(&format!("CONNECT {address}"), "", "")).await,
            running.send(&request(&format!("GET http://{address}/"), "", "")).await,
            TcpStream::connect(relay(&running.proxy, address).await).await.unwrap(),
        ];
        for _ in 0..3 {
            ends.push(listener.accept().await.unwrap().0);
        }
        drop(running);
        for mut end in ends {
            let ending = end.read_to_end(&mut Vec::new()).await.map_err(|error| error.kind());
            assert!(matches!(ending, Ok(_) | Err(std::io::ErrorKind::ConnectionReset)), "{ending:?}");
        }
    });
}

#[test]
fn closing_waits_for_every_task() {
    run(async {
        let running = start(list(&[]), &[], vec![]).await;
        let mut client = running.send(&request("GET /", "", "")).await;
        assert_reply(&read_message(&mut client).await, 403, "");
        assert!(Arc::strong_count(&running.proxy.server) > 1);
        running.proxy.close().await;
        assert_eq!(Arc::strong_count(&running.proxy.server), 1);
    });
}

#[test]
fn a_client_that_leaves_ends_its_request() {
    run(async {
        let (listener, address) = listen().await;
        let running = start(list(&[]), &[], vec![route(format!("http://{address}"))]).await;
        let client = running.send(&request("POST /model/messages", "", "{}")).await;
        let (mut server, _) = listener.accept().await.unwrap();
        read_message(&mut server).await;
        drop(client);
        assert_eq!(read_until(&mut server, "never").await, "");
    });
}

#[test]
fn connections_over_the_limit_wait_for_a_place() {
    run(async {
        let (tasks, (listener, address)) = (Tasks::new(1).unwrap(), listen().await);
        let (report, mut events) = mpsc::unbounded_channel();
        tasks.accept(listener, move |mut client, _| {
            report.send("began").unwrap();
            let report = report.clone();
            async move {
                read_until(&mut client, "never").await;
                report.send("ended")
            }
        });
        let mut clients = Vec::new();
        for _ in 0..8 {
            clients.push(TcpStream::connect(address).await.unwrap());
        }
        for client in clients {
            assert_eq!(events.recv().await, Some("began"));
            drop(client);
            assert_eq!(events.recv().await, Some("ended"));
        }
    });
}

#[test]
fn the_idle_wait_counts_from_the_last_byte() {
    run(async {
        let limit = Duration::from_millis(20);
        let (near, _far) = tokio::io::duplex(8);
        let (mut watched, idle) = Watched::new(near, limit);
        tokio::time::sleep(limit).await;
        let used = tokio::time::Instant::now();
        watched.write_all(b"x").await.unwrap();
        idle.await;
        assert!(used.elapsed() >= limit);
    });
}

#[test]
fn stuck_lookups_hold_up_no_other_sandbox_and_no_file() {
    run(async {
        let gate = Arc::new(Barrier::new(limits::LOOKUPS + 1));
        let ((report, mut begun), stuck_at) = (mpsc::unbounded_channel(), Arc::clone(&gate));
        let stuck = Arc::new(Resolver::new(Arc::new(move |_| {
            report.send(()).unwrap();
            stuck_at.wait();
            Ok(Vec::new())
        })));
        let mut lookups = tokio::task::JoinSet::new();
        for stuck in std::iter::repeat_n(stuck, 100) {
            lookups.spawn(async move { stuck.resolve(&Host::Name("a.test".into())).await });
        }
        for _ in 0..limits::LOOKUPS {
            begun.recv().await;
        }
        let other = start(list(&["unknown.test"]), &[], vec![]).await;
        assert_reply(&other.get("http://unknown.test/").await, 502, "no such name");
        os::on_own_thread(|| ()).await.unwrap();
        lookups.shutdown().await;
        assert!(begun.is_empty());
        gate.wait();
    });
}

#[test]
fn the_hosts_own_addresses_are_found() {
    assert!(os::own_addresses().unwrap().contains(&[127, 0, 0, 1].into()));
}
