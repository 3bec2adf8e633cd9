//! Accepts connections within the limit, and ends every task with the proxy.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::limits;
use super::transfer::Watched;
use crate::os;

/// At the limit on descriptors, `accept` fails at once for as long as a client waits.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);

const LAST_DATA_WAIT: Duration = Duration::from_millis(250);

pub struct Tasks {
    scope: Scope,
    connections: Arc<Semaphore>,
    max_connections: u32,
}

/// Tasks that end together.
#[derive(Clone)]
pub struct Scope {
    runtime: &'static Runtime,
    ended: CancellationToken,
    /// Each task holds a receiver.
    running: watch::Sender<()>,
}

impl Scope {
    pub fn spawn(&self, task: impl Future + Send + 'static) {
        let (ended, running) = (self.ended.clone(), self.running.subscribe());
        let task = Box::pin(task);
        self.runtime.spawn(async move {
            ended.run_until_cancelled(task).await;
            drop(running);
        });
    }
}

impl Tasks {
    pub fn new(max_connections: usize) -> io::Result<Self> {
        let scope = Scope { runtime: os::runtime()?, ended: CancellationToken::new(), running: watch::Sender::new(()) };
        Ok(Self {
            scope,
            connections: Arc::new(Semaphore::new(max_connections)),
            max_connections: max_connections.try_into().unwrap_or(u32::MAX),
        })
    }

    /// What `serve` spawns in the scope that it is given ends with that connection.
    pub fn accept<Serving: Future + Send + 'static>(
        &self,
        listener: TcpListener,
        serve: impl Fn(Watched<TcpStream>, Scope) -> Serving + Send + 'static,
    ) {
        let (all, connections) = (self.scope.clone(), Arc::clone(&self.connections));
        self.scope.spawn(async move {
            loop {
                let Ok((client, _)) = listener.accept().await else {
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    continue;
                };
                let Ok(place) = Arc::clone(&connections).acquire_owned().await else { return };
                let _ = client.set_nodelay(true);
                let (client, idle) = Watched::new(client, limits::IDLE_WAIT);
                let own = Scope { ended: all.ended.child_token(), ..all.clone() };
                let held = (place, own.ended.clone().drop_guard());
                let serving = serve(client, own);
                all.spawn(async move {
                    let _held = held;
                    tokio::select! { _ = serving => {}, () = idle => {} }
                });
            }
        });
    }

    /// What a command sent just before its end may still be on its way.
    pub async fn end(&self) {
        drop(tokio::time::timeout(LAST_DATA_WAIT, self.connections.acquire_many(self.max_connections)).await);
        self.scope.ended.cancel();
        self.scope.running.closed().await;
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        self.scope.ended.cancel();
    }
}
