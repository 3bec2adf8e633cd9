//! Stdout and stderr as one series of texts, in the order in which they were read.

use encoding_rs::{Decoder, UTF_8};

use super::backlog::Source;
use crate::process::Output;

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
    /// It holds half a character that two reads share.
    decoder: Decoder,
}

impl Pipes {
    pub fn new(stdout: Option<Output>, stderr: Option<Output>) -> Self {
        let pipe = |source, output| Pipe { source, output, decoder: UTF_8.new_decoder_without_bom_handling() };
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
        let text = self.output.as_mut()?.read_with(|bytes| decode(&mut self.decoder, bytes, false)).await;
        let is_last = text.is_none();
        if is_last {
            self.output = None;
        }
        Some(Piece { source: self.source, text: text.unwrap_or_else(|| decode(&mut self.decoder, &[], true)), is_last })
    }
}

fn decode(decoder: &mut Decoder, bytes: &[u8], is_last: bool) -> String {
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
    let _ = decoder.decode_to_string(bytes, &mut text, is_last);
    text.shrink_to_fit();
    text
}
