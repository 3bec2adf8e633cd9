//! The messages of one turn: its prompt, and those that steer it. The turn is answered when all of them are.
//!
//! Claude joins a message to the running turn if a tool is running. Otherwise it gives it a result of its own.

use uuid::Uuid;

use super::control::{self, Frame, Unanswered};
use crate::agent::prompt::Prompt;
use crate::agent::protocol::{Outgoing, ProtocolEvent};
use crate::events::{Failure, Reader, Turn, Usage};

#[derive(Debug, Default)]
pub struct Messages {
    expand_prompt: bool,
    /// Frames that wait until the CLI has the turn's settings, with their ids.
    held: Vec<(String, String)>,
    unanswered: Unanswered,
    /// The steering messages that the CLI has not yet taken from its queue.
    queued_steers: Vec<String>,
    /// The steering messages that it has taken, and no result has named.
    taken_steers: Vec<String>,
    /// The CLI has taken the prompt from its queue.
    begun: bool,
    /// A prompt has been sent, or a result has been taken for its answer.
    prompted: bool,
    /// Whether an earlier result of this turn has come, and what those have used.
    earlier_results: Option<Usage>,
    /// A line has been skipped since the last result. A result names its type too late for its start to tell.
    pub may_have_lost_result: bool,
}

impl Messages {
    pub fn new(expand_prompt: bool) -> Self {
        Self { expand_prompt, ..Self::default() }
    }

    pub fn begin(&mut self, prompt: &Prompt) {
        *self =
            Self { prompted: true, may_have_lost_result: self.may_have_lost_result, ..Self::new(self.expand_prompt) };
        self.hold(prompt);
    }

    pub fn steer(&mut self, message: &Prompt, reader: &mut Reader) {
        let id = self.hold(message);
        self.queued_steers.push(id);
        reader.tally.waiting_steers = self.queued_steers.len();
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn drop_held(&mut self) {
        self.held.clear();
    }

    pub fn send_held(&mut self, outgoing: &mut Outgoing) {
        for (id, frame) in self.held.drain(..) {
            outgoing.send_json(&frame);
            self.unanswered.0.push_back(Some(id));
        }
    }

    pub fn read_result(&mut self, frame: &Frame, reader: &mut Reader) -> Option<ProtocolEvent> {
        self.may_have_lost_result = false;
        // On resume, the CLI may first close a turn about a background task that was cut off.
        let is_empty = frame.num_turns.count() == Some(0) && frame.is_error.bool() == Some(false);
        if !self.prompted && (is_empty || frame.origin.is_some()) {
            reader.discard_turn();
            return None;
        }
        self.prompted = true;
        if !self.unanswered.strike(frame) && self.earlier_results.is_none() {
            return Some(ProtocolEvent::Unprompted);
        }
        frame.user_message_uuids.for_each_element(|id| self.taken_steers.retain(|taken| !id.is(taken)));
        let tally = &mut reader.tally;
        if let Some(earlier) = self.earlier_results.take() {
            tally.turn_usage = tally.turn_usage.map(|usage| usage.plus(earlier));
        }
        if self.unanswered.0.is_empty() {
            // The last result may be a blocked message's own, which then tells of that.
            self.taken_steers.retain(|_| frame.num_turns.count() != Some(0));
            return Some(self.answered(reader));
        }
        self.earlier_results = Some(tally.turn_usage.unwrap_or_default());
        if let Turn::Ended(Some(failure)) = &tally.turn {
            tally.warn(&format!("the turn failed before its steering message: {}", failure.message.clone()));
        }
        None
    }

    pub fn read_lifecycle(&mut self, frame: &Frame, reader: &mut Reader) -> Option<ProtocolEvent> {
        let place = self.unanswered.0.iter().position(|id| id.as_ref().is_some_and(|id| frame.command_uuid.is(id)))?;
        let is_queued_steer = self.queued_steers.iter().any(|id| frame.command_uuid.is(id));
        match &*frame.state.text()? {
            "started" => {
                self.taken_steers.extend(self.queued_steers.extract_if(.., |id| frame.command_uuid.is(id)));
                reader.tally.waiting_steers = self.queued_steers.len();
                (!std::mem::replace(&mut self.begun, true)).then_some(ProtocolEvent::Begun)
            }
            // A message that is interrupted before its turn begins gets no result.
            "cancelled" if is_queued_steer || !(self.begun && reader.progress().turn_running) => {
                self.unanswered.0.remove(place);
                if !self.unanswered.0.is_empty() {
                    return None;
                }
                if self.earlier_results.take().is_none() {
                    reader.discard_turn();
                    reader.tally.waiting_steers = self.queued_steers.len();
                }
                reader.fail_turn(Failure::interrupted());
                Some(ProtocolEvent::Answered)
            }
            // A hook can block a message that joins a turn, and no result then answers it.
            "completed"
                if !self.may_have_lost_result && self.taken_steers.iter().any(|id| frame.command_uuid.is(id)) =>
            {
                self.unanswered.0.remove(place);
                self.earlier_results.take_if(|_| self.unanswered.0.is_empty())?;
                Some(self.answered(reader))
            }
            "completed" => self.end_without_result(reader),
            _ => None,
        }
    }

    /// The CLI is done with a turn, so a result that has not come was the line that was skipped.
    pub fn end_without_result(&mut self, reader: &mut Reader) -> Option<ProtocolEvent> {
        if !std::mem::take(&mut self.may_have_lost_result) || reader.progress().turn_ended {
            return None;
        }
        reader.lose_result();
        if !self.begun || self.unanswered.0.is_empty() {
            return Some(ProtocolEvent::Unprompted);
        }
        self.unanswered.0.retain(|id| id.as_ref().is_some_and(|id| self.queued_steers.contains(id)));
        self.earlier_results = (!self.unanswered.0.is_empty()).then(Usage::default);
        self.unanswered.0.is_empty().then_some(ProtocolEvent::Answered)
    }

    fn answered(&self, reader: &mut Reader) -> ProtocolEvent {
        reader.tally.waiting_steers = self.queued_steers.len() + self.taken_steers.len();
        ProtocolEvent::Answered
    }

    fn hold(&mut self, message: &Prompt) -> String {
        let id = Uuid::new_v4().to_string();
        self.held.push((id.clone(), control::user_message(message, Some(&id), !self.expand_prompt)));
        id
    }
}
