//! Turns a command's output into a screen, and into the text that has scrolled off it. It does no I/O.
//!
//! Drawing is several times slower than a terminal can be written to. So plain output waits until someone looks, and
//! lines that would then scroll straight off the screen are never drawn.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use memchr::{memchr2, memrchr_iter};
use vt100::Parser;

use super::callbacks::Callbacks;
use super::plain::{self, ESCAPE};
use super::synonyms;
use crate::os::TerminalSize;
use crate::stream::boundary;
use crate::stream::log::Log;

const MAX_BACKLOG_BYTES: usize = 256 * 1024;

/// The clock is looked at between steps. Each also has at most one line and one escape sequence, which can be costly.
const MAX_STEP_BYTES: usize = 1024;

pub struct Emulator {
    parser: Parser<Callbacks>,
    backlog: Vec<u8>,
    /// How much output came before the backlog.
    before: u64,
    /// These three are places in the backlog.
    drawn: usize,
    /// What lies beyond is half of something. The parser can lose text after half a character.
    whole: usize,
    /// No lines before this can be passed over.
    tried: usize,
}

impl Emulator {
    pub fn new(TerminalSize { columns, rows }: TerminalSize) -> Self {
        let parser = Parser::new_with_callbacks(rows, columns, 0, Callbacks::default());
        Self { parser, backlog: Vec::new(), before: 0, drawn: 0, whole: 0, tried: 0 }
    }

    /// Returns true if it has to be drawn before more is pushed: there is much, or the program may await an answer.
    pub fn push(&mut self, bytes: &[u8]) -> bool {
        self.backlog.extend_from_slice(bytes);
        let (length, is_urgent) = plain::survey(&self.backlog[self.whole..]);
        self.whole += length;
        is_urgent || self.backlog.len() >= MAX_BACKLOG_BYTES
    }

    /// Where the output so far ends.
    pub fn end(&self) -> u64 {
        self.before + self.whole as u64
    }

    /// Draws up to an earlier `end`. Returns false if the time ran out first.
    pub fn draw(&mut self, end: u64, limit: Duration) -> bool {
        let began = Instant::now();
        while self.before + (self.drawn as u64) < end {
            self.step();
            if began.elapsed() > limit {
                return false;
            }
        }
        if self.drawn == self.whole {
            self.backlog.drain(..self.whole);
            (self.before, self.drawn, self.whole, self.tried) = (self.end(), 0, 0, 0);
        }
        true
    }

    /// Gives up on what has not been drawn.
    pub fn discard(&mut self) {
        self.drawn = self.whole;
    }

    pub fn resize(&mut self, TerminalSize { columns, rows }: TerminalSize) {
        guarded(&mut self.parser, |parser| {
            // Or a taller screen would begin with an empty row for each that has scrolled away.
            parser.screen_mut().clear_scrollback();
            parser.set_size(rows, columns);
        });
    }

    pub fn screen(&self) -> String {
        self.parser.screen().contents()
    }

    pub fn scrolled(&self) -> &Log {
        &self.parser.callbacks().scrolled
    }

    pub fn take_answers(&mut self) -> String {
        std::mem::take(&mut self.parser.callbacks_mut().answers)
    }

    pub fn size_in_bytes(&self) -> usize {
        let (rows, columns) = self.parser.screen().size();
        let cells = usize::from(rows.get()) * usize::from(columns.get());
        2 * cells * size_of::<vt100::Cell>() + self.backlog.capacity() + self.scrolled().size_in_bytes()
    }

    fn step(&mut self) {
        let rest = &self.backlog[self.drawn..self.whole];
        let piece = &rest[..step_length(rest)];
        self.drawn += piece.len();
        let piece = &*synonyms::rewrite(piece, self.parser.screen().cursor_position().1);
        let Some(line) = piece.strip_suffix(b"\r\n").filter(|_| self.drawn >= self.tried) else {
            return guarded(&mut self.parser, |parser| parser.process(piece));
        };
        guarded(&mut self.parser, |parser| {
            parser.process(line);
            parser.callbacks_mut().has_scrolled = false;
            parser.process(b"\r\n");
        });
        // Then the whole screen scrolls, and the cursor is at the start of an empty last row.
        let screen = self.parser.screen();
        if self.parser.callbacks().has_scrolled && screen.cursor_position().0 + 1 == screen.size().0.get() {
            self.pass_over_lines();
        }
    }

    fn pass_over_lines(&mut self) {
        let rest = &self.backlog[self.drawn..self.whole];
        let lines = &rest[..plain::lines_length(rest)];
        self.tried = self.drawn + lines.len() + 1;
        // So many lines are left that they fill the screen again.
        let above = usize::from(self.parser.screen().size().0.get()) - 1;
        let Some(last) = memrchr_iter(b'\n', lines).nth(above).filter(|_| above > 0) else { return };
        self.parser.process(format!("\x1b[{above}S\x1b[H").as_bytes());
        self.parser.callbacks_mut().scrolled.push(&plain::text(&lines[..=last]));
        self.drawn += last + 1;
    }
}

fn step_length(bytes: &[u8]) -> usize {
    let most = &bytes[..bytes.len().min(MAX_STEP_BYTES)];
    match memchr2(b'\n', ESCAPE, &most[1..]).map(|at| at + 1) {
        _ if most[0] == b'\n' => 1,
        Some(at) => at + usize::from(most[at] == b'\n'),
        None if most.len() < bytes.len() => most.len() - boundary::torn_end(most),
        None => most.len(),
    }
}

/// Any bytes can reach the crate. If they find a fault in it, that costs the screen's contents and not the terminal.
fn guarded(parser: &mut Parser<Callbacks>, work: impl FnOnce(&mut Parser<Callbacks>)) {
    if catch_unwind(AssertUnwindSafe(|| work(parser))).is_err() {
        let (rows, columns) = parser.screen().size();
        *parser = Parser::new_with_callbacks(rows, columns, 0, std::mem::take(parser.callbacks_mut()));
    }
}
