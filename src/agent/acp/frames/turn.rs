//! Reads what an agent says from a prompt to its result.

use super::calls::Calls;
use super::meter::Meter;
use super::shapes::{Reply, RpcError, Update};
use super::words::{Source, Words};
use crate::agent::acp::habits::{Habits, Meaning};
use crate::events::{Failure, FailureKind, PlanStep, StepStatus, Tally, Turn, short_id};
use crate::json::Json;

pub struct Turns {
    pub habits: Box<dyn Habits>,
    pub meter: Meter,
    pub calls: Calls,
    pub words: Words,
    /// The protocol's id of the model that answers.
    pub model: Option<String>,
    /// What the agent has announced, with the text that it did so in.
    announced_failure: Option<(Failure, String)>,
}

impl Turns {
    pub fn new(habits: Box<dyn Habits>, calls: Calls) -> Self {
        Self { habits, meter: Meter::default(), calls, words: Words::default(), model: None, announced_failure: None }
    }

    pub fn chunk(&mut self, update: &Update, is_thought: bool, tally: &mut Tally) {
        let source =
            Source { is_thought, parent_id: self.habits.parent_id(update), message_id: short_id(update.message_id) };
        let Some(text) = update.content.at(&["text"]).text().filter(|text| !text.is_empty()) else { return };
        match self.habits.chunk(&text, is_thought) {
            Meaning::Words => {
                // A model too can begin with the words of a failure, but an agent's failure is not continued.
                let text = self.announced_failure.take().map_or_else(String::new, |(_, start)| start) + &text;
                self.calls.last_denied.take_if(|_| source.parent_id.is_none());
                self.words.add(source, &text, tally);
            }
            Meaning::Failure(failure) => self.announced_failure = Some((failure, text.into_owned())),
            other => self.act_on(other, tally),
        }
    }

    pub fn act_on(&mut self, meaning: Meaning, tally: &mut Tally) {
        match meaning {
            Meaning::Retry(message) => {
                self.words.abandon();
                tally.retry(&message);
            }
            Meaning::Warning(message) => tally.warn(&message),
            Meaning::Failure(failure) => self.announced_failure = Some((failure, String::new())),
            Meaning::Words | Meaning::BackgroundTurnEnded(_) | Meaning::Nothing => {}
        }
    }

    /// Call it before the calls get the update.
    pub fn before_call(&mut self, update: &Update, tally: &mut Tally) {
        if self.calls.is_new(update) {
            self.announced_failure = None;
            self.words.end_block(tally);
        }
    }

    /// Gives the turn's failure. Its last block stays open, since a ledger may know it better.
    pub fn end(&mut self, ending: Result<&Reply, &RpcError>, tally: &mut Tally) -> Option<Failure> {
        let (usage, meta) = ending.map_or_else(|_| Default::default(), |reply| (reply.usage, reply.meta));
        self.habits.count(usage, meta, &mut self.meter);
        self.meter.report(tally);
        let (announced, doubt) =
            (self.announced_failure.take().map(|(it, _)| it), self.habits.doubt(self.words.has_answer()));
        let denial = self.calls.last_denied.take().filter(|_| self.habits.denial_ends_turn()).map(|name| {
            Failure::new(FailureKind::Denied, format!("the agent ended the turn because its call of {name} was denied"))
        });
        let failure = match ending {
            Ok(reply) if reply.stop_reason.is("end_turn") => announced.or(denial).or(doubt),
            Ok(reply) => Some(early_stop(reply.stop_reason)),
            Err(error) => {
                let kind = error.kind().or_else(|| self.habits.failure_kind(error)).or(announced.map(|it| it.kind));
                Some(Failure::new(kind.unwrap_or(FailureKind::Other), error.text()))
            }
        };
        if failure
            .as_ref()
            .is_some_and(|it| matches!(it.kind, FailureKind::Api | FailureKind::Auth | FailureKind::RateLimit))
        {
            self.words.abandon();
        }
        let has_answered = self.words.has_answer() || tally.tool_calls.count() > 0 || tally.last_answer().is_some();
        if let Some(model) = self.model.as_ref().filter(|_| has_answered && tally.models.is_empty()) {
            tally.note_model(self.habits.model_name(model));
        }
        failure
    }

    /// Reports what is still open.
    pub fn settle(&mut self, tally: &mut Tally) {
        self.words.end_block(tally);
        self.calls.end_turn(tally);
        if tally.answer_lost && matches!(tally.turn, Turn::Ended(None)) {
            tally.end_turn(None);
        }
    }
}

pub fn plan(entries: Json, tally: &mut Tally) {
    tally.plan(|add| {
        entries.for_each_element(|entry| {
            let status = match &*entry.at(&["status"]).text().unwrap_or_default() {
                "in_progress" => StepStatus::Active,
                "completed" => StepStatus::Done,
                _ => StepStatus::Pending,
            };
            add(PlanStep { text: entry.at(&["content"]).string().unwrap_or_default(), status });
        });
    });
}

pub fn early_stop(reason: Json) -> Failure {
    match reason.text().as_deref() {
        Some("cancelled") => Failure::interrupted(),
        Some("max_turn_requests") => {
            Failure::new(FailureKind::MaxTurns, "the agent reached its limit of model requests")
        }
        Some("max_tokens") => Failure::new(FailureKind::Other, "the model reached its limit of tokens"),
        Some("refusal") => Failure::new(FailureKind::Other, "the agent refused to go on"),
        Some(other) => Failure::new(FailureKind::Other, format!("the agent stopped for an unknown reason: {other}")),
        None => Failure::new(FailureKind::Other, "the agent's result has no stopReason"),
    }
}
