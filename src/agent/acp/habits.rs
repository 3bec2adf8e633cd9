//! What one agent's frames really mean. Each default is what the protocol says, and no more.

use super::frames::{Meter, RpcError, Update};
use crate::events::{CallDetails, CallEnd, Failure, FailureKind};
use crate::json::Json;

/// What a chunk of text, or a notification of the agent's own, comes to.
pub enum Meaning {
    /// The model's words.
    Words,
    /// The words so far were abandoned, and the request is made again.
    Retry(String),
    Warning(String),
    /// The turn has failed, unless the model goes on.
    Failure(Failure),
    /// A turn that the agent began by itself is over, perhaps with a failure.
    BackgroundTurnEnded(Option<Failure>),
    Nothing,
}

/// One is made for each stream of frames, so it may remember what it has seen.
pub trait Habits: Send {
    /// In a transcript, a new process of the agent has opened the conversation.
    fn restart(&mut self) {}

    /// Sees each update of a turn first. The meter is for those that tell what was used.
    fn notice(&mut self, _update: &Update, _meter: &mut Meter) {}

    fn chunk(&mut self, _text: &str, _is_thought: bool) -> Meaning {
        Meaning::Words
    }

    /// `None` for a notification that it does not know.
    fn notification(&mut self, _method: &str, _params: Json, _meter: &mut Meter) -> Option<Meaning> {
        None
    }

    /// The call of the subagent that an update comes from.
    fn parent_id(&self, _update: &Update) -> Option<String> {
        None
    }

    /// Whether an update that comes between turns begins one of the agent's own.
    fn begins_background_turn(&self, _update: &Update) -> bool {
        false
    }

    /// `None` if this update does not tell.
    fn tool_name(&self, update: &Update) -> Option<String> {
        update.name.string()
    }

    /// Whether a pending call is still without its input.
    fn is_preview(&self, update: &Update) -> bool {
        update.input.raw().is_none_or(|input| input == "{}")
    }

    /// Corrects what the protocol's own fields gave.
    fn amend_details(&self, _name: &str, _update: &Update, _details: &mut CallDetails) {}

    /// Corrects the same for a call that has ended with this `output`.
    fn amend_end(&self, _update: &Update, _output: &str, _end: &mut CallEnd) {}

    /// Whether a permission request is only about leaving the workspace, and the action itself is asked about next.
    fn asks_only_to_leave(&self, _call: &Update) -> bool {
        false
    }

    /// Whether it asks about reading only because we made it, and not for one of the user's rules.
    fn asks_about_every_read(&self) -> bool {
        true
    }

    fn denial_ends_turn(&self) -> bool {
        true
    }

    /// The name that the API knows, for a model's id in the protocol.
    fn model_name<'a>(&self, id: &'a str) -> &'a str {
        id
    }

    /// Takes the `usage` and `_meta` of a prompt's result. Both are absent if the prompt got an error.
    fn count(&mut self, _usage: Json, _meta: Json, meter: &mut Meter) {
        meter.lose("the protocol leaves open what an agent's figures cover");
    }

    /// Called at the end of each turn. It gives what is wrong with the turn if the agent says `end_turn`.
    fn doubt(&mut self, _has_answer: bool) -> Option<Failure> {
        None
    }

    /// For an error in place of a prompt's result.
    fn failure_kind(&self, _error: &RpcError) -> Option<FailureKind> {
        None
    }
}

/// The kind for the first HTTP status of an error that stands as a word in `text`.
pub fn kind_of_status_in(text: &str) -> Option<FailureKind> {
    let words = text.split_whitespace().map(|word| word.trim_end_matches([')', '.', ',', ':']));
    words
        .filter_map(|word| word.parse().ok())
        .find(|status| (400..600).contains(status))
        .map(FailureKind::of_http_status)
}
