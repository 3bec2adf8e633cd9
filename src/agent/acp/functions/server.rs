//! MCP over HTTP, on loopback. Only the agent is told the token, so no other process can make a call.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::agent::mcp::{self, Message, Method};
use crate::agent::tools::Function;
use crate::json::{Json, parse};

/// Not `authorization`: the sandbox's proxy would take that away.
pub const TOKEN_HEADER: &str = "x-hostrun-token";

const MAX_CONNECTIONS: usize = 256;
const MAX_BODY_BYTES: usize = 32 * 1024 * 1024;
const HEADER_WAIT: Duration = Duration::from_secs(10);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// A call can overtake the frame that announces it, and is held for this long.
pub const ANNOUNCEMENT_WAIT: Duration = Duration::from_secs(1);

pub enum Arrival {
    Call(Arrived),
    /// With the call's id.
    Cancel(String),
}

pub struct Arrived {
    /// As JSON.
    pub id: String,
    pub name: String,
    pub input: Option<Box<RawValue>>,
    pub result: oneshot::Sender<Value>,
}

pub struct Shared {
    token: String,
    list: Value,
    arrivals: mpsc::Sender<Arrival>,
    pub bell: Arc<Notify>,
    pub was_listed: AtomicBool,
}

/// Dropping it closes the port and every connection.
pub struct Server {
    pub url: String,
    pub shared: Arc<Shared>,
    pub arrivals: mpsc::Receiver<Arrival>,
    _task: JoinSet<()>,
}

impl Server {
    pub fn start(functions: &[Function]) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}/mcp", listener.local_addr()?);
        let (sender, arrivals) = mpsc::channel(MAX_CONNECTIONS);
        let shared = Arc::new(Shared {
            token: uuid::Uuid::new_v4().simple().to_string(),
            list: mcp::list(functions, &json!({})),
            arrivals: sender,
            bell: Arc::default(),
            was_listed: AtomicBool::new(false),
        });
        let mut task = JoinSet::new();
        task.spawn(accept(TcpListener::from_std(listener)?, Arc::clone(&shared)));
        Ok(Self { url, shared, arrivals, _task: task })
    }

    pub fn token(&self) -> &str {
        &self.shared.token
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => drop(connections.spawn(serve(stream, Arc::clone(&shared)))),
                Err(_) => sleep(ACCEPT_PAUSE).await,
            },
        }
    }
}

async fn serve(stream: TcpStream, shared: Arc<Shared>) {
    let service = service_fn(|request| async {
        let (status, body) =
            shared.answer(request).await.map_or_else(|it| (it, String::new()), |it| (StatusCode::OK, it));
        let mut response = Response::new(Full::new(Bytes::from(body)));
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok::<_, Infallible>(response)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_WAIT).keep_alive(false);
    drop(builder.serve_connection(TokioIo::new(stream), service).await);
    // The agent may have hung up on a call.
    shared.bell.notify_one();
}

impl Shared {
    async fn answer(&self, request: Request<Incoming>) -> Result<String, StatusCode> {
        let given = request.headers().get(TOKEN_HEADER).map(HeaderValue::as_bytes).unwrap_or_default();
        // The time that it takes to compare digests says nothing of the token.
        if Sha256::digest(given) != Sha256::digest(&self.token) {
            return Err(StatusCode::FORBIDDEN);
        }
        if request.method() != hyper::Method::POST {
            return Err(StatusCode::METHOD_NOT_ALLOWED);
        }
        let body = Limited::new(request.into_body(), MAX_BODY_BYTES).collect().await;
        let body = body.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?.to_bytes();
        let body = String::from_utf8_lossy(&body);
        let Message { id, method } = mcp::read(parse::<Json>(&body).map_err(|_| StatusCode::BAD_REQUEST)?);
        let result = match (method, id) {
            (Method::Cancel(id), _) => {
                return self.pass_on(Arrival::Cancel(id.to_owned())).await.and(Err(StatusCode::ACCEPTED));
            }
            (_, None) => return Err(StatusCode::ACCEPTED),
            (Method::Call { name, input, .. }, Some(id)) => {
                let (result, mut answered) = oneshot::channel();
                self.pass_on(Arrival::Call(Arrived { id: id.to_owned(), name, input: input.to_raw(), result })).await?;
                let early = timeout(ANNOUNCEMENT_WAIT * 2, &mut answered).await;
                self.bell.notify_one();
                if let Ok(result) = early { result } else { answered.await }.map_err(|_| StatusCode::GONE)?
            }
            (Method::List, _) => {
                self.was_listed.store(true, Relaxed);
                self.list.clone()
            }
            (Method::Other(result), _) => result,
        };
        Ok(mcp::response(id.unwrap_or_default(), &result))
    }

    async fn pass_on(&self, arrival: Arrival) -> Result<(), StatusCode> {
        self.arrivals.send(arrival).await.map_err(|_| StatusCode::GONE)?;
        self.bell.notify_one();
        Ok(())
    }
}
