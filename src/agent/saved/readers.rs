//! Tells whose output a file is, and reads its last conversation.

use super::Known;
use crate::agent::adapter::{Adapter, SavedForm};
use crate::agent::registry::ADAPTERS;
use crate::events::{Circumstances, DEFAULT_MAX_LINE_BYTES, Ending, FrameKind, Reader, Summary, clip};
use crate::json::documents::Piece;

/// Of what stands before a frame, for a message.
const MAX_PREFIX_BYTES: usize = 200;

pub struct Readers {
    known: Known,
    origin: Option<(&'static dyn Adapter, SavedForm)>,
    /// One for each agent that the file may be of, since frames that tell nothing may come first.
    all: Vec<Reader>,
    conversations: u64,
    /// The id of the one that is being read.
    conversation: Option<String>,
    /// What stands before the first frame that does not begin its line.
    prefix: Option<String>,
}

impl Readers {
    pub fn new(known: Known) -> Self {
        let all = known
            .agent
            .map_or(ADAPTERS.to_vec(), |agent| vec![agent])
            .iter()
            .map(|agent| agent.saved_reader())
            .collect();
        Self { known, origin: None, all, conversations: 1, conversation: None, prefix: None }
    }

    pub fn has_origin(&self) -> bool {
        self.origin.is_some()
    }

    pub fn read(&mut self, piece: Piece) {
        let (Piece::Object(text) | Piece::Line(text) | Piece::Oversized(text)) = piece;
        if self.origin.is_none() {
            self.identify(text);
        }
        let mut kind = None;
        for reader in &mut self.all {
            let note_kind = |_: &mut Reader, found, _: &str| kind = Some(found);
            match piece {
                Piece::Line(_) if !text.ends_with('\n') => reader.read_last_line(text, note_kind),
                Piece::Object(_) | Piece::Line(_) => reader.read_line(text, note_kind),
                Piece::Oversized(_) => reader.skip_oversized_line(text, DEFAULT_MAX_LINE_BYTES),
            }
        }
        if let Some(agent) = self.next_conversation(text, kind) {
            (self.origin, self.all) = (Some((agent, SavedForm::Output)), vec![agent.saved_reader()]);
            (self.conversations, self.conversation) = (self.conversations + 1, None);
            self.read(piece);
        }
    }

    pub fn finish(mut self, ends_inside_a_document: bool) -> Result<Summary, String> {
        self.all[0].tally.counts.truncated |= ends_inside_a_document;
        self.check_origin()?;
        let reader = &mut self.all[0];
        if self.conversations > 1 {
            reader.warn(&format!(
                "the transcript holds {} conversations, and only the last is summarized",
                self.conversations
            ));
        }
        let ending = self.known.exit_code.map_or(Ending::Unknown, Ending::Exited);
        Ok(reader.take_summary(&Circumstances { ending, ..Circumstances::default() }))
    }

    fn identify(&mut self, line: &str) {
        self.origin = recognize(line);
        if let Some((agent, _)) = self.origin.filter(|_| self.all.len() > 1) {
            self.all.retain(|reader| reader.agent() == agent.name());
        }
        if let (None, Some(start @ 1..)) = (&self.prefix, line.find("{\"")) {
            self.prefix = recognize(&line[start..]).map(|_| clip(&line[..start], MAX_PREFIX_BYTES).to_owned());
        }
    }

    /// The agent, if the frame that was just read begins another run's output in the same file.
    fn next_conversation(&mut self, frame: &str, kind: Option<FrameKind>) -> Option<&'static dyn Adapter> {
        let (agent, SavedForm::Output) = self.origin.filter(|(agent, _)| agent.name() == self.all[0].agent())? else {
            return None;
        };
        if kind? == FrameKind::Unknown && self.known.agent.is_none() {
            let (other, SavedForm::Output) = recognize(frame)? else { return None };
            return (other.name() != agent.name()).then_some(other);
        }
        let id = self.all[0].session_id()?;
        (self.conversation.get_or_insert_with(|| id.to_owned()) != id).then_some(agent)
    }

    fn check_origin(&self) -> Result<(), String> {
        let Known { agent, exit_code } = self.known;
        let counts = self.all[0].tally.counts;
        let no_lines = counts.events + counts.noise_lines + counts.oversized_lines == 0;
        let commands =
            || ADAPTERS.iter().map(|agent| format!("`{}`", agent.output_command())).collect::<Vec<_>>().join(" or ");
        Err(match (self.origin.map(|(found, form)| (found.name(), form)), agent.map(Adapter::name)) {
            (Some((found, SavedForm::Output)), Some(expected)) if found != expected => {
                format!("it holds the output of {found}, not of {expected}")
            }
            (Some((_, SavedForm::Output)), _) => return Ok(()),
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
            (None, _) => format!("no line of it is a frame of {}", commands()),
        })
    }
}

fn recognize(line: &str) -> Option<(&'static dyn Adapter, SavedForm)> {
    ADAPTERS.iter().find_map(|agent| Some((*agent, agent.recognize(line)?)))
}
