//! Servers and clients that speak raw bytes, so that a test sees what is on the wire.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

use crate::sandbox::proxy::resolver::Resolver;
use crate::sandbox::proxy::transfer::Stream;
use crate::sandbox::proxy::{AllowList, Proxy, Route, tls};

pub const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhello";
pub const KEY: &str = "sk-made-up-0123456789";

/// A test that hangs fails.
pub fn run(test: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(Duration::from_secs(100), test).await.unwrap() });
}

pub fn list(entries: &[&str]) -> AllowList {
    AllowList::parse(&entries.iter().map(|entry| (*entry).to_owned()).collect::<Vec<_>>()).unwrap()
}

pub fn route(target: String) -> Route {
    Route {
        prefix: "/model".into(),
        target,
        paths: Some(vec![("POST", "/messages"), ("GET", "/models")]),
        headers: vec![("X-Key".into(), KEY.into())],
        secrets: vec![KEY.into()],
        check: None,
    }
}

pub async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

pub struct Running {
    pub proxy: Proxy,
    pub address: SocketAddr,
    pub lookups: Arc<Mutex<Vec<String>>>,
}

/// No name server is asked: a name that begins with `unknown` has no address, and any other has 127.0.0.1.
pub async fn start(allowed: AllowList, env: &[(&str, &str)], routes: Vec<Route>) -> Running {
    let mut proxy = Proxy::new(allowed, &env.iter().copied().collect(), routes).unwrap();
    let lookups = Arc::<Mutex<Vec<String>>>::default();
    let log = Arc::clone(&lookups);
    Arc::get_mut(&mut proxy.server).unwrap().dialer.resolver = Resolver::new(Arc::new(move |name| {
        log.lock().push(name.to_owned());
        if name.starts_with("unknown") {
            return Err(std::io::Error::other("no such name"));
        }
        Ok(vec![IpAddr::from([127, 0, 0, 1])])
    }));
    let (listener, address) = listen().await;
    proxy.serve(listener);
    Running { proxy, address, lookups }
}

impl Running {
    pub async fn send(&self, text: &str) -> TcpStream {
        let mut client = TcpStream::connect(self.address).await.unwrap();
        client.write_all(text.as_bytes()).await.unwrap();
        client
    }

    pub async fn ask(&self, line: &str, headers: &str, body: &str) -> String {
        read_message(&mut self.send(&request(line, headers, body)).await).await
    }

    pub async fn get(&self, url: &str) -> String {
        self.ask(&format!("GET {url}"), "", "").await
    }
}

pub fn request(line: &str, headers: &str, body: &str) -> String {
    let length = if body.is_empty() { String::new() } else { format!("content-length: {}\r\n", body.len()) };
    format!("{line} HTTP/1.1\r\nhost: forged.test\r\n{headers}{length}\r\n{body}")
}

/// Up to and with `end`, or to the end of the stream.
pub async fn read_until(stream: &mut impl Stream, end: &str) -> String {
    let mut bytes = Vec::new();
    while !bytes.ends_with(end.as_bytes()) {
        let Ok(byte) = stream.read_u8().await else { break };
        bytes.push(byte);
    }
    String::from_utf8(bytes).unwrap()
}

/// Its head, and its body without the framing.
pub async fn read_message(stream: &mut impl Stream) -> String {
    let mut message = read_until(stream, "\r\n\r\n").await;
    let head = message.to_lowercase();
    if let Some(length) = head.lines().find_map(|line| line.strip_prefix("content-length: ")) {
        let mut body = vec![0; length.parse().unwrap()];
        stream.read_exact(&mut body).await.unwrap();
        message += str::from_utf8(&body).unwrap();
    } else if head.contains("transfer-encoding: chunked") {
        while read_until(stream, "\r\n").await != "0\r\n" {
            message += read_until(stream, "\r\n").await.strip_suffix("\r\n").unwrap();
        }
        message += &read_until(stream, "\r\n").await;
    }
    message
}

#[track_caller]
pub fn assert_reply(reply: &str, status: u16, text: &str) {
    assert!(reply.starts_with(&format!("HTTP/1.1 {status} ")) && reply.contains(text), "{reply}");
}

/// Gives one reply to every request.
pub struct Mock {
    pub address: SocketAddr,
    /// Each with the number of its connection.
    seen: Arc<Mutex<Vec<(usize, String)>>>,
}

impl Mock {
    pub async fn new(reply: &str) -> Self {
        Self::with_tls(reply, None).await
    }

    pub async fn with_tls(reply: &str, tls: Option<TlsAcceptor>) -> Self {
        let (listener, address) = listen().await;
        let seen = Arc::<Mutex<Vec<_>>>::default();
        let shared = (reply.to_owned(), Arc::clone(&seen), tls);
        tokio::spawn(async move {
            for number in 0..usize::MAX {
                let ((stream, _), (reply, seen, tls)) = (listener.accept().await.unwrap(), shared.clone());
                tokio::spawn(async move {
                    let mut stream: Box<dyn Stream> = match tls {
                        Some(tls) => Box::new(tls.accept(stream).await.ok()?),
                        None => Box::new(stream),
                    };
                    loop {
                        let request = Some(read_message(&mut stream).await).filter(|request| !request.is_empty())?;
                        seen.lock().push((number, request));
                        stream.write_all(reply.as_bytes()).await.ok()?;
                        if reply.contains("connection: close") {
                            return stream.shutdown().await.ok();
                        }
                    }
                });
            }
        });
        Self { address, seen }
    }

    pub fn requests(&self) -> Vec<String> {
        self.seen.lock().iter().map(|(_, request)| request.clone()).collect()
    }

    pub fn connections(&self) -> Vec<usize> {
        self.seen.lock().iter().map(|(number, _)| *number).collect()
    }
}

/// A server's side of TLS for `name`, and a folder whose `ca.pem` vouches for it.
pub fn certify(name: &str) -> (TlsAcceptor, tempfile::TempDir) {
    let certified = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("ca.pem"), certified.cert.pem()).unwrap();
    let key = PrivateKeyDer::Pkcs8(certified.signing_key.serialize_der().into());
    let config = ServerConfig::builder_with_provider(tls::provider()).with_safe_default_protocol_versions().unwrap();
    let config = config.with_no_client_auth().with_single_cert(vec![certified.cert.der().clone()], key).unwrap();
    (Arc::new(config).into(), folder)
}
