//! Keeps both ends of a line's stdout or stderr in memory, and long output in a file.
//!
//! The file is written in place, one read at a time: a line may have used up the limit that a new thread counts against.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::Notice;
use crate::os;
use crate::stream::capture::{Capture, Captured, Overflow};
use crate::stream::live::{LiveOutput, Tap};

const MAX_SPILL_BYTES: u64 = 64 * 1024 * 1024;

pub struct Recorder {
    stream: &'static str,
    max_bytes: usize,
    total_bytes: u64,
    /// All of the output, while it fits.
    pending: Vec<u8>,
    ends: Capture,
    spill: Spill,
    tap: Option<Tap>,
}

enum Spill {
    /// Created when the output first passes the limit.
    Planned(PathBuf),
    Open {
        path: PathBuf,
        file: File,
        room: u64,
    },
    None,
}

pub struct Recorded {
    pub bytes: Vec<u8>,
    pub cut: Option<Notice>,
}

impl Recorder {
    pub fn new(stream: &'static str, max_bytes: usize, spill_path: Option<PathBuf>, live: Option<&LiveOutput>) -> Self {
        let (ends, spill) =
            (Capture::new(max_bytes, Overflow::HeadTail), spill_path.map_or(Spill::None, Spill::Planned));
        Self {
            stream,
            max_bytes,
            total_bytes: 0,
            pending: Vec::new(),
            ends,
            spill,
            tap: live.map(|live| live.tap(stream)),
        }
    }

    /// Waits while the reader of the live output is behind.
    pub async fn room(&self) {
        if let Some(tap) = &self.tap {
            tap.room().await;
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if let Some(tap) = &mut self.tap {
            tap.push(bytes);
        }
        self.total_bytes += bytes.len() as u64;
        self.pending.extend_from_slice(bytes);
        if self.is_cut() {
            self.ends.push(&self.pending);
            self.spill.write(&self.pending);
            self.pending.clear();
        }
    }

    pub fn finish(self) -> Recorded {
        if !self.is_cut() {
            return Recorded { bytes: self.pending, cut: None };
        }
        let Self { stream, total_bytes, .. } = self;
        let cut = Notice::OutputCut { stream, total_bytes, spill: self.spill.close() };
        Recorded { bytes: mark_gap(self.ends.finish(), total_bytes), cut: Some(cut) }
    }

    fn is_cut(&self) -> bool {
        self.total_bytes > self.max_bytes as u64
    }
}

impl Spill {
    /// A full or missing disk costs the file, never the line.
    fn write(&mut self, bytes: &[u8]) {
        if let Self::Planned(path) = self {
            let opened = os::private_file().create_new(true).open(&path);
            *self = opened.map_or(Self::None, |file| Self::Open { path: path.clone(), file, room: MAX_SPILL_BYTES });
        }
        if let Self::Open { file, room, .. } = self {
            let fitting = usize::try_from(*room).map_or(bytes.len(), |room| room.min(bytes.len()));
            *room = if file.write_all(&bytes[..fitting]).is_ok() { *room - fitting as u64 } else { 0 };
        }
    }

    /// The file, and how much really reached it.
    fn close(self) -> Option<(PathBuf, u64)> {
        let Self::Open { path, file, .. } = self else { return None };
        Some((path, file.metadata().ok()?.len()))
    }
}

/// Widens the gap to hold a marker, so that the text stays within the limit. A tiny limit goes to output alone.
fn mark_gap(mut ends: Captured, total_bytes: u64) -> Vec<u8> {
    let marker = |omitted: u64| format!("\n…[{omitted} bytes omitted]…\n");
    let half = marker(total_bytes).len().div_ceil(2);
    if ends.gap_at.min(ends.bytes.len() - ends.gap_at) <= half {
        return ends.with_whole_characters().bytes;
    }
    ends.bytes.drain(ends.gap_at - half..ends.gap_at + half);
    ends.gap_at -= half;
    ends.dropped_bytes += 2 * half as u64;
    let Captured { mut bytes, dropped_bytes, gap_at } = ends.with_whole_characters();
    bytes.splice(gap_at..gap_at, marker(dropped_bytes).into_bytes());
    bytes
}
