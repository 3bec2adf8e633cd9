//! A direct child of the host: waited for by its own pid, never through SIGCHLD, and always reaped.

use std::os::fd::OwnedFd;
use std::time::Duration;

use tokio::io::unix::AsyncFd;

use super::signal::Signal;
use super::sys::{self, Spawn, SpawnError};
use crate::os::{Resources, runtime};

/// Where the system cannot announce an exit, it is polled for at intervals that double between these.
const FIRST_POLL: Duration = Duration::from_millis(1);
const LAST_POLL: Duration = Duration::from_millis(16);

#[derive(Debug)]
pub struct OwnChild {
    pid: i32,
    /// Until then the pid cannot be reused, so it is safe to signal.
    reaped: bool,
    exit_watch: Option<AsyncFd<OwnedFd>>,
}

impl OwnChild {
    pub fn spawn(spawn: &Spawn) -> Result<Self, SpawnError> {
        sys::spawn(spawn).map(|pid| Self { pid, reaped: false, exit_watch: None })
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    pub fn signal(&self, signal: Signal) {
        if !self.reaped {
            sys::signal_process(self.pid, signal);
        }
    }

    pub fn signal_group(&self, signal: Signal) {
        if !self.reaped {
            sys::signal_group(self.pid, signal);
        }
    }

    pub fn has_ended(&self) -> bool {
        self.reaped || !matches!(sys::peek_status(self.pid), Ok(None))
    }

    /// Waits for the end without reaping. `None` if the host took the status, as one that ignores SIGCHLD does.
    pub async fn ended(&mut self) -> Option<i32> {
        self.wait_for(sys::peek_status).await
    }

    pub async fn reap(&mut self) -> Option<Resources> {
        let reaped = self.wait_for(sys::try_reap).await;
        self.reaped = true;
        reaped
    }

    /// Cancel-safe.
    async fn wait_for<T>(&mut self, ask: fn(i32) -> std::io::Result<Option<T>>) -> Option<T> {
        let mut interval = FIRST_POLL;
        let mut announced = false;
        while !self.reaped {
            match ask(self.pid) {
                Ok(Some(answer)) => return Some(answer),
                Ok(None) => {}
                Err(_) => self.reaped = true,
            }
            if self.exit_watch.is_none() && !self.reaped {
                self.exit_watch = sys::watch_exit(self.pid);
            }
            // An exit can be announced a moment before its status can be had.
            if let Some(watch) = self.exit_watch.as_ref().filter(|_| !announced && !self.reaped) {
                announced = true;
                let _ = watch.readable().await;
            } else {
                tokio::time::sleep(interval).await;
                interval = LAST_POLL.min(interval * 2);
            }
        }
        None
    }
}

impl Drop for OwnChild {
    fn drop(&mut self) {
        if !self.reaped
            && let Ok(runtime) = runtime()
        {
            let mut orphan = Self { pid: self.pid, reaped: false, exit_watch: self.exit_watch.take() };
            runtime.spawn(async move { orphan.reap().await });
        }
    }
}
