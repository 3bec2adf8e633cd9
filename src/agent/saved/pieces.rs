//! Finds the frames in a file as people really have it: in UTF-16, among banners, behind timestamps, or in one document.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::events::DEFAULT_MAX_LINE_BYTES;
use crate::json::documents::{Documents, Piece};
use crate::json::{Json, parse};
use crate::stream::lines::{self, Line, LineFramer};
use crate::stream::{escapes, timestamps};

const CHUNK_BYTES: usize = 256 * 1024;

pub trait Sink {
    fn take(&mut self, piece: Piece);

    /// Whether a line that begins like a frame is taken for one, unchecked.
    fn expects_frames(&self) -> bool;

    fn wants_more(&self) -> bool;
}

/// Says whether the bytes end inside a document.
pub fn read(bytes: &mut dyn Read, sink: &mut dyn Sink) -> io::Result<bool> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    let (mut text, mut framer) = (BufReader::with_capacity(CHUNK_BYTES, text), LineFramer::new(DEFAULT_MAX_LINE_BYTES));
    let mut pieces = Pieces { documents: Documents::default(), sink };
    while pieces.sink.wants_more()
        && let mut chunk @ [_, ..] = text.fill_buf()?
    {
        let length = chunk.len();
        while let Some(line) = framer.next_line(&mut chunk) {
            match line {
                Line::Whole(bytes) => pieces.read_line(&lines::decode(bytes), "\n"),
                Line::Oversized => pieces.sink.take(Piece::Oversized(&lines::decode(framer.skipped_head()))),
            }
        }
        text.consume(length);
    }
    pieces.read_line(&lines::decode(framer.finish().unwrap_or_default()), "");
    Ok(pieces.documents.ends_badly())
}

struct Pieces<'a> {
    documents: Documents,
    sink: &'a mut dyn Sink,
}

impl Pieces<'_> {
    /// Only the last line has no `ending`.
    fn read_line(&mut self, line: &str, ending: &str) {
        if self.sink.expects_frames() && !ending.is_empty() && !self.documents.is_open() && line.starts_with("{\"") {
            self.documents.pass_over_damage();
            return self.sink.take(Piece::Object(line));
        }
        // A bare carriage return may be white space in a frame. Elsewhere it ends a line, as a progress bar's does.
        match line.trim_ascii().rsplit_once('\r').filter(|_| parse::<Json>(escapes::trim(line)).is_err()) {
            Some((earlier, last)) => {
                earlier.split('\r').for_each(|part| self.read_unusual_line(part, "\n"));
                self.read_unusual_line(last, ending);
            }
            None => self.read_unusual_line(line, ending),
        }
    }

    fn read_unusual_line(&mut self, line: &str, ending: &str) {
        let plain = escapes::strip(line);
        let line = plain.as_deref().unwrap_or(line);
        let line = timestamps::strip(line).unwrap_or(line);
        let indentation = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        let line = [indentation, escapes::trim(line), ending].concat();
        self.documents.push(&line, DEFAULT_MAX_LINE_BYTES, |piece| self.sink.take(piece));
    }
}
