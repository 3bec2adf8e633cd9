//! An agent's own record of a conversation, for what its frames leave out.

use crate::events::{Failure, Usage};
use crate::os;

/// When a ledger is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Before the agent starts, for a conversation that goes on.
    Resuming,
    /// A model request has ended, and the turn goes on.
    RequestEnded,
    /// The turn has ended, or the agent has.
    TurnEnded,
}

/// Each field is `None` where the frames' word stands.
#[derive(Debug, Default)]
pub struct Entry {
    /// Of the whole conversation.
    pub usage: Option<Usage>,
    /// The last message, without what a retry abandoned.
    pub answer: Option<String>,
    /// Why the turn has failed.
    pub failure: Option<Failure>,
}

pub trait Ledger: Send {
    /// It may block. In a sandbox, commands can write what it reads.
    fn read(&mut self, session_id: &str, moment: Moment) -> Entry;
}

/// Reads off the runtime's threads. A ledger that cannot get a thread is lost.
pub async fn consult(ledger: &mut Option<Box<dyn Ledger>>, session_id: &str, moment: Moment) -> Entry {
    let (Some(mut taken), id) = (ledger.take(), session_id.to_owned()) else { return Entry::default() };
    let Ok((entry, taken)) = os::on_new_thread(move || (taken.read(&id, moment), taken)).await else {
        return Entry::default();
    };
    *ledger = Some(taken);
    entry
}
