//! Tells whose file it is, and reads its last conversation.

use std::path::{Path, PathBuf};

use super::pieces::{self, Sink};
use crate::agent::adapter::{Adapter, SavedForm};
use crate::agent::registry::ADAPTERS;
use crate::events::{
    Circumstances, DEFAULT_MAX_LINE_BYTES, Ending, EventFilter, FrameKind, Reader, StreamCounts, Summary, Tally, clip,
};
use crate::json::documents::Piece;
use crate::os::{self, Links};

/// Of what stands before a frame, for a message.
const MAX_PREFIX_BYTES: usize = 200;
/// Events wait until a frame tells whose file it is. After this much of it, they are dropped.
const MAX_UNTOLD_BYTES: usize = 4 * 1024 * 1024;
/// Of files that name each other: forks of forks, and subagents of subagents.
const MAX_DEPTH: usize = 64;

/// What the caller knows of a transcript.
#[derive(Clone, Copy, Default)]
pub struct Known {
    /// Without one, the first telling frame decides.
    pub agent: Option<&'static dyn Adapter>,
    pub exit_code: Option<i64>,
}

pub trait Listener {
    fn filter(&self) -> EventFilter {
        EventFilter::NONE
    }

    /// Takes the events of one frame.
    fn hear(&mut self, _tally: &mut Tally) {}

    fn wants_more(&self) -> bool {
        true
    }
}

impl Listener for () {}

pub struct Readers<'a> {
    known: Known,
    path: Option<PathBuf>,
    listener: &'a mut dyn Listener,
    origin: Option<(&'static dyn Adapter, SavedForm)>,
    /// One for each agent that the file may be of, since frames that tell nothing may come first.
    all: Vec<Reader>,
    untold_bytes: usize,
    conversations: u64,
    /// The id of the one that is being read.
    conversation: Option<String>,
    /// What stands before the first frame that does not begin its line.
    prefix: Option<String>,
    /// How many further files are open.
    depth: usize,
    damaged_records: u64,
}

impl Sink for Readers<'_> {
    fn take(&mut self, piece: Piece) {
        let (Piece::Object(text) | Piece::Line(text) | Piece::Oversized(text)) = piece;
        if self.origin.is_none() {
            self.identify(text);
        }
        let (mut kind, noise_before) = (None, self.all[0].tally.counts.noise_lines);
        for reader in &mut self.all {
            let note_kind = |_: &mut Reader, found, _: &str| kind = Some(found);
            match piece {
                Piece::Line(_) if !text.ends_with('\n') => reader.read_last_line(text, note_kind),
                Piece::Object(_) | Piece::Line(_) => reader.read_line(text, note_kind),
                Piece::Oversized(_) => reader.skip_oversized_line(text, DEFAULT_MAX_LINE_BYTES),
            }
        }
        if let Some((agent, form)) = self.next_conversation(text, kind) {
            (self.origin, self.all) = (Some((agent, form)), vec![self.reader(agent, form)]);
            (self.conversations, self.conversation, self.damaged_records) = (self.conversations + 1, None, 0);
            return self.take(piece);
        }
        if self.all[0].tally.counts.noise_lines > noise_before && text.contains("\":") {
            self.damaged_records += 1;
        }
        self.go_on(false);
    }

    fn expects_frames(&self) -> bool {
        self.origin.is_some()
    }

    fn wants_more(&self) -> bool {
        self.listener.wants_more()
    }
}

impl<'a> Readers<'a> {
    pub fn new(known: Known, path: Option<PathBuf>, listener: &'a mut dyn Listener) -> Self {
        let mut readers = Self {
            known,
            path,
            listener,
            origin: None,
            all: Vec::new(),
            untold_bytes: 0,
            conversations: 1,
            conversation: None,
            prefix: None,
            depth: 0,
            damaged_records: 0,
        };
        let agents = known.agent.map_or(ADAPTERS.to_vec(), |agent| vec![agent]);
        readers.all = agents.into_iter().map(|agent| readers.reader(agent, SavedForm::Output)).collect();
        readers
    }

    pub fn finish(mut self, ends_inside_a_document: bool) -> Result<Summary, String> {
        self.all[0].tally.counts.truncated |= ends_inside_a_document;
        self.check_origin()?;
        self.go_on(true);
        let reader = &mut self.all[0];
        if self.conversations > 1 {
            reader.warn(&format!(
                "the transcript holds {} conversations, and only the last is summarized",
                self.conversations
            ));
        }
        // A log's totals are sums, which a lost record leaves short.
        if let (Some((_, SavedForm::Log(_))), count @ 1..) = (self.origin, self.damaged_records) {
            reader.warn(&format!("usage and calls may be short, since {count} of the records could not be read"));
        }
        let ending = self.known.exit_code.map_or(Ending::Unknown, Ending::Exited);
        let summary = reader.take_summary(&Circumstances { ending, ..Circumstances::default() });
        self.listener.hear(&mut reader.tally);
        Ok(summary)
    }

    fn reader(&self, agent: &dyn Adapter, form: SavedForm) -> Reader {
        let mut reader =
            if let SavedForm::Log(open) = form { open(self.path.as_deref()) } else { agent.saved_reader() };
        reader.set_filter(self.listener.filter());
        reader
    }

    /// Passes on the events so far, and reads the files that are due.
    fn go_on(&mut self, is_at_end: bool) {
        if !self.is_readable() {
            return;
        }
        self.listener.hear(&mut self.all[0].tally);
        while self.listener.wants_more()
            && let Some(path) = self.all[0].enter_file(is_at_end)
        {
            let was_cut = std::mem::take(&mut self.all[0].tally.counts.truncated);
            let read = self.read_further_file(&path);
            let reader = &mut self.all[0];
            let is_cut = std::mem::replace(&mut reader.tally.counts.truncated, was_cut);
            match &read {
                Err(cause) => reader.warn(&format!("{} was left out: {cause}", path.display())),
                Ok(ends_badly) if *ends_badly || is_cut => {
                    reader.warn(&format!("{} ends inside a record", path.display()));
                }
                Ok(_) => {}
            }
            reader.leave_file(read.is_ok());
        }
    }

    fn read_further_file(&mut self, path: &Path) -> std::io::Result<bool> {
        if self.depth == MAX_DEPTH {
            return Err(std::io::Error::other(format!("it lies behind more than {MAX_DEPTH} forks or subagents")));
        }
        // An agent may have put a link in its place.
        let mut file = os::open_regular(path, Links::Refuse)?;
        self.depth += 1;
        let read = pieces::read(&mut file, self);
        self.depth -= 1;
        read
    }

    fn is_readable(&self) -> bool {
        matches!(self.origin, Some((agent, SavedForm::Output | SavedForm::Log(_))) if agent.name() == self.all[0].agent())
    }

    fn identify(&mut self, line: &str) {
        self.origin = recognize(line);
        if let Some((agent, _)) = self.origin.filter(|_| self.all.len() > 1) {
            self.all.retain(|reader| reader.agent() == agent.name());
        }
        if let (None, Some(start @ 1..)) = (&self.prefix, line.find("{\"")) {
            self.prefix = recognize(&line[start..]).map(|_| clip(&line[..start], MAX_PREFIX_BYTES).to_owned());
        }
        self.untold_bytes += line.len();
        match self.origin {
            None if self.untold_bytes > MAX_UNTOLD_BYTES => self.all.iter_mut().for_each(|it| drop(it.take_events())),
            Some(_) if !self.is_readable() => self.all[0].set_filter(EventFilter::NONE),
            Some((agent, form @ SavedForm::Log(_))) => {
                let mut reader = self.reader(agent, form);
                reader.tally.counts = StreamCounts { unknown_events: 0, ..self.all[0].tally.counts };
                self.all[0] = reader;
            }
            _ => {}
        }
    }

    /// Its origin, if the frame that was just read begins another run's output in the same file.
    fn next_conversation(&mut self, frame: &str, kind: Option<FrameKind>) -> Option<(&'static dyn Adapter, SavedForm)> {
        let (agent, form) = self.origin.filter(|_| self.depth == 0 && self.is_readable())?;
        if kind? == FrameKind::Unknown && self.known.agent.is_none() {
            return recognize(frame)
                .filter(|(other, form)| other.name() != agent.name() && !matches!(form, SavedForm::Other(_)));
        }
        let id = self.all[0].session_id()?;
        (self.conversation.get_or_insert_with(|| id.to_owned()) != id).then_some((agent, form))
    }

    fn check_origin(&self) -> Result<(), String> {
        let Known { agent, exit_code } = self.known;
        let counts = self.all[0].tally.counts;
        let no_lines = counts.events + counts.noise_lines + counts.oversized_lines == 0;
        let commands = || {
            ADAPTERS
                .iter()
                .filter_map(|agent| Some(format!("`{}`", agent.output_command()?)))
                .collect::<Vec<_>>()
                .join(" or ")
        };
        Err(match (self.origin.map(|(found, form)| (found.name(), form)), agent.map(Adapter::name)) {
            (Some((found, SavedForm::Output | SavedForm::Log(_))), Some(expected)) if found != expected => {
                format!("it holds the output of {found}, not of {expected}")
            }
            (Some((_, SavedForm::Output | SavedForm::Log(_))), _) => return Ok(()),
            (Some((_, SavedForm::Other(form))), _) => format!("it is {form}, not the output of {}", commands()),
            (None, _) if self.prefix.is_some() => format!(
                "its frames stand behind the prefix {:?}: remove that from each line",
                self.prefix.as_deref().unwrap_or_default()
            ),
            (None, _) if self.all[0].tally.noise_sample.contains("{\0\"\0") => {
                "it is UTF-16 without a byte order mark".to_owned()
            }
            // A CLI that fails to start, or dies in its first frame, leaves no frames. That is never a success.
            (None, Some(_)) if exit_code.is_some_and(|code| code != 0) => return Ok(()),
            (None, Some(_)) if counts.events > counts.unknown_events => return Ok(()),
            (None, Some(_)) if no_lines && (counts.truncated || exit_code.is_some()) => return Ok(()),
            (None, _) if no_lines && !counts.truncated => "it is empty".to_owned(),
            (None, _) if counts.oversized_lines > 0 => {
                format!("it has no frame within the limit of {DEFAULT_MAX_LINE_BYTES} bytes a line")
            }
            (None, _) => format!("no line of it is a frame of {}, or of another agent's transcript or log", commands()),
        })
    }
}

fn recognize(line: &str) -> Option<(&'static dyn Adapter, SavedForm)> {
    ADAPTERS.iter().find_map(|agent| Some((*agent, agent.recognize(line)?)))
}
