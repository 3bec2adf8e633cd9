//! The output that waits for `readOutput`. It exists before its worker starts, and after it has ended.

use napi_derive::napi;

use crate::binding::process::options::count;
use crate::stream::backlog::{Caps, Chunk, Source};
use crate::worker::Outbox;

#[napi(string_enum = "lowercase")]
pub enum PiStream {
    Stdout,
    Stderr,
}

#[napi(object)]
pub struct PiChunk {
    pub stream: PiStream,
    pub text: String,
    pub at: String,
}

#[napi]
pub struct PiOutbox {
    pub(super) outbox: Outbox,
}

#[napi]
impl PiOutbox {
    #[napi(constructor)]
    pub fn new(max_chunks: f64, max_bytes: f64) -> Self {
        Self { outbox: Outbox::new(Caps { chunks: count(max_chunks), bytes: count(max_bytes) }) }
    }

    #[napi(getter)]
    pub fn truncated(&self) -> bool {
        self.outbox.backlog().truncated()
    }

    #[napi(catch_unwind)]
    pub fn collect(&self) -> Vec<PiChunk> {
        self.outbox.collect().into_iter().map(Into::into).collect()
    }

    #[napi(catch_unwind)]
    pub fn restore(&self, chunks: Vec<PiChunk>) {
        self.outbox.backlog().restore(chunks.into_iter().map(Into::into));
    }

    /// Adds text of the adapter's own, as if from stderr.
    #[napi(catch_unwind)]
    pub fn note(&self, text: String) {
        self.outbox.backlog().push(Chunk::now(Source::Stderr, text));
    }
}

impl From<Chunk> for PiChunk {
    fn from(Chunk { source, text, at }: Chunk) -> Self {
        let stream = match source {
            Source::Stdout => PiStream::Stdout,
            Source::Stderr => PiStream::Stderr,
        };
        Self { stream, text, at }
    }
}

impl From<PiChunk> for Chunk {
    fn from(PiChunk { stream, text, at }: PiChunk) -> Self {
        let source = match stream {
            PiStream::Stdout => Source::Stdout,
            PiStream::Stderr => Source::Stderr,
        };
        Self { source, text, at }
    }
}
