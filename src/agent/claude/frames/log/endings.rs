//! The records by which a turn goes on after an answer, or ends without one.

use super::super::warn_of_continuation;
use super::record::{Attachment, text_of};
use crate::events::{Failure, FailureKind, Tally, Turn};
use crate::json::{Json, fields_of, shape};

shape! {
    struct Notice<'a> { content: Json<'a>, is_final = "preventContinuation": Json<'a> }
}

/// The CLI asks once more after a reply without text, and ends the turn at a second one.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Silence {
    #[default]
    Broken,
    AskedAgain,
    /// The second reply is whole, and has had no text so far.
    Kept,
}

impl Silence {
    /// Takes what the CLI has told the model of its own accord.
    pub fn read_note(&mut self, line: &str, tally: &mut Tally) {
        let text = text_of(line);
        if text.starts_with("[Your previous response had no visible output") {
            (*self, tally.turn) = (Self::AskedAgain, Turn::Running);
        } else if text.starts_with("Stop hook feedback") {
            (*self, tally.turn) = (Self::Broken, Turn::Running);
        } else if text.starts_with("Output token limit") {
            warn_of_continuation(tally);
        }
    }

    pub fn read_reply(&mut self, is_last: bool) {
        *self = if is_last && *self != Self::Broken { Self::Kept } else { Self::Broken };
    }

    /// Only the CLI's exit shows that no block of the reply is missing.
    pub fn read_exit(self, tally: &mut Tally) {
        if self == Self::Kept && matches!(tally.turn, Turn::Running) {
            tally.end_turn(None);
        }
    }

    /// A reply without any block has no record, and looks like one that never came.
    pub fn conclude(self, tally: &mut Tally) {
        if self == Self::AskedAgain && matches!(tally.turn, Turn::Running) {
            tally.warn("the turn may have ended on an empty reply, which a log does not record");
        }
    }
}

pub fn read_attachment(attachment: &Attachment, tally: &mut Tally) {
    if attachment.kind.is("max_turns_reached") {
        tally.end_turn(Some(Failure::new(FailureKind::MaxTurns, "claude reached its maximum number of turns")));
    } else if attachment.kind.is("hook_stopped_continuation") {
        let reason = attachment.message.text().map(|reason| format!(": {reason}")).unwrap_or_default();
        tally.end_turn(Some(Failure::new(FailureKind::Hook, format!("a hook ended the turn{reason}"))));
    }
}

/// A prompt that a hook has blocked has no record but this one.
pub fn read_notice(line: &str, tally: &mut Tally) {
    let Notice { content, is_final } = fields_of(line);
    if is_final.bool() == Some(true) {
        tally.begin_turn();
        let message = content.string().unwrap_or_else(|| "a hook blocked the prompt".to_owned());
        tally.end_turn(Some(Failure::new(FailureKind::Hook, message)));
    }
}
