//! The output that waits for `readOutput`. It exists before its worker starts, and after it has ended.

use napi_derive::napi;

use crate::binding::process::options::count;
use crate::binding::text::{Text, hand_over};
use crate::compat::pi::SharedBacklog;
use crate::compat::pi::backlog::{Caps, Chunk, Source};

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

/// A `PiChunk` among many, which together may be long.
#[napi(object, object_from_js = false)]
pub struct PiCollectedChunk {
    pub stream: PiStream,
    #[napi(ts_type = "string")]
    pub text: Text,
    pub at: String,
}

#[napi]
pub struct PiBacklog {
    pub(super) backlog: SharedBacklog,
}

#[napi]
impl PiBacklog {
    #[napi(constructor)]
    pub fn new(max_chunks: f64, max_bytes: f64) -> Self {
        Self { backlog: SharedBacklog::new(Caps { chunks: count(max_chunks), bytes: count(max_bytes) }) }
    }

    #[napi(getter)]
    pub fn truncated(&self) -> bool {
        self.backlog.lock().truncated()
    }

    #[napi(catch_unwind)]
    pub fn collect(&self) -> Vec<PiCollectedChunk> {
        let chunks = self.backlog.collect().into_iter().map(PiChunk::from);
        chunks.map(|PiChunk { stream, text, at }| PiCollectedChunk { stream, text: hand_over(text), at }).collect()
    }

    #[napi(catch_unwind)]
    pub fn restore(&self, chunks: Vec<PiChunk>) {
        self.backlog.lock().restore(chunks.into_iter().map(Into::into));
    }

    /// Adds text of the adapter's own, as if from stderr.
    #[napi(catch_unwind)]
    pub fn note(&self, text: String) {
        self.backlog.lock().push(Chunk::now(Source::Stderr, text));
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
