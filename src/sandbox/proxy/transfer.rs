//! Moves bytes between two connections, and notices when none move.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, sleep_until};

use super::limits::TUNNEL_BUFFER_BYTES;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Each side's end of input is passed on, and the other direction goes on until its own.
pub async fn join(mut client: impl Stream, mut server: impl Stream) {
    let size = TUNNEL_BUFFER_BYTES;
    let _ = tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, size, size).await;
}

pub struct Watched<S> {
    stream: S,
    last_used: Arc<Mutex<Instant>>,
}

impl<S: Stream> Watched<S> {
    /// The future ends once the stream has been idle for `limit`.
    pub fn new(stream: S, limit: Duration) -> (Self, impl Future<Output = ()> + use<S>) {
        let last_used = Arc::new(Mutex::new(Instant::now()));
        let watched = Self { stream, last_used: Arc::clone(&last_used) };
        let idle = async move {
            loop {
                let deadline = *last_used.lock() + limit;
                if deadline <= Instant::now() {
                    return;
                }
                sleep_until(deadline).await;
            }
        };
        (watched, idle)
    }

    fn using<T>(&mut self, poll: impl FnOnce(Pin<&mut S>) -> Poll<T>) -> Poll<T> {
        let outcome = poll(Pin::new(&mut self.stream));
        if outcome.is_ready() {
            *self.last_used.lock() = Instant::now();
        }
        outcome
    }
}

impl<S: Stream> AsyncRead for Watched<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.using(|stream| stream.poll_read(cx, buffer))
    }
}

impl<S: Stream> AsyncWrite for Watched<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.using(|stream| stream.poll_write(cx, bytes))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.using(|stream| stream.poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
