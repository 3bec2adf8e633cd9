//! Stdout and stderr as one series of texts, in the order in which they were read.

use crate::process::Output;
use crate::stream::backlog::Source;
use crate::stream::text::TextDecoder;

pub struct Piece {
    pub source: Source,
    pub text: String,
    /// Its pipe has ended.
    pub is_last: bool,
}

pub struct Pipes([Pipe; 2]);

struct Pipe {
    source: Source,
    output: Option<Output>,
    decoder: TextDecoder,
}

impl Pipes {
    pub fn new(stdout: Option<Output>, stderr: Option<Output>) -> Self {
        let pipe = |source, output| Pipe { source, output, decoder: TextDecoder::default() };
        Self([pipe(Source::Stdout, stdout), pipe(Source::Stderr, stderr)])
    }

    /// `None` when both have ended.
    pub async fn read(&mut self) -> Option<Piece> {
        let [stdout, stderr] = &mut self.0;
        tokio::select! {
            Some(piece) = stdout.read() => Some(piece),
            Some(piece) = stderr.read() => Some(piece),
            else => None,
        }
    }
}

impl Pipe {
    async fn read(&mut self) -> Option<Piece> {
        let text = self.output.as_mut()?.read_with(|bytes| self.decoder.push(bytes)).await;
        let is_last = text.is_none();
        if is_last {
            self.output = None;
        }
        Some(Piece { source: self.source, text: text.unwrap_or_else(|| self.decoder.finish()), is_last })
    }
}
