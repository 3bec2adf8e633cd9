//! What the emulator's crate leaves to its user: the rows that scroll away, and the answers to a program's questions.

use std::fmt::{self, Write};

use vt100::Screen;
use vt100::capture::{BasicFormattedCaptureState, RowContents, basic_formatted_to_plain};

use crate::stream::log::Log;

const MAX_SCROLLED_BYTES: usize = 1024 * 1024;

pub struct Callbacks {
    pub scrolled: Log,
    /// Set whenever a row scrolls away.
    pub has_scrolled: bool,
    pub answers: String,
    row: String,
}

impl Default for Callbacks {
    fn default() -> Self {
        Self { scrolled: Log::new(MAX_SCROLLED_BYTES), has_scrolled: false, answers: String::new(), row: String::new() }
    }
}

impl vt100::Callbacks for Callbacks {
    fn on_scroll(&mut self, row: RowContents, _: bool) {
        let (mut state, mut next) = (BasicFormattedCaptureState::new(), FirstPiece::default());
        self.row.clear();
        let _ = row.write_formatted_basic(&mut self.row, &mut state);
        // The crate shows that a row ends its line only by how it begins the next.
        let _ = row.write_formatted_basic(&mut next, &mut state);
        self.row.extend(next.is_line_feed.then_some('\n'));
        basic_formatted_to_plain(&self.row).for_each(|text| self.scrolled.push(text.as_bytes()));
        self.has_scrolled = true;
    }

    /// No answer is itself a question, and none repeats anything that the program wrote.
    fn unhandled_csi(&mut self, screen: &mut Screen, kind: Option<u8>, _: Option<u8>, numbers: &[&[u16]], end: char) {
        let ((row, column), (rows, columns)) = (screen.cursor_position(), screen.size());
        // After a row's last character the cursor lies beyond it.
        let (row, column) = (row + 1, columns.get().min(column + 1));
        let _ = match (kind, numbers, end) {
            (None, [[5]], 'n') => write!(self.answers, "\x1b[0n"),
            (None, [[6]], 'n') => write!(self.answers, "\x1b[{row};{column}R"),
            (Some(b'?'), [[6]], 'n') => write!(self.answers, "\x1b[?{row};{column}R"),
            (None, [] | [[0]], 'c') => write!(self.answers, "\x1b[?1;2c"),
            (Some(b'>'), [] | [[0]], 'c') => write!(self.answers, "\x1b[>0;0;0c"),
            (None, [[18]], 't') => write!(self.answers, "\x1b[8;{rows};{columns}t"),
            _ => Ok(()),
        };
    }
}

/// Takes one piece, and stops its writer.
#[derive(Default)]
struct FirstPiece {
    is_line_feed: bool,
}

impl Write for FirstPiece {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.is_line_feed = piece == "\n";
        Err(fmt::Error)
    }
}
