//! What a conversation has used, in all and in its current turn.

use super::event::{Event, EventKind};
use super::summary::Usage;
use super::tally::{MAX_NAME_BYTES, Tally, clip};

pub const MAX_SUBAGENTS: usize = 10_000;
const MAX_MODELS: usize = 100;

/// The share of the main agent.
pub const MAIN_AGENT: &str = "";

/// It outlives the turns.
#[derive(Debug, Default)]
pub struct Spending {
    pub before_turn: Usage,
    /// For a CLI that counts each agent apart: its id, and its total.
    shares: Vec<(String, Usage)>,
}

impl Spending {
    pub fn has_share_of(&self, agent: &str) -> bool {
        self.shares.iter().any(|(id, _)| id == agent)
    }
}

impl Tally {
    /// Takes the conversation's new total.
    pub fn set_usage(&mut self, total: Option<Usage>) {
        let is_news = total != self.usage;
        self.usage = total;
        if let Some(usage) = total.filter(|total| is_news && total.tokens() > 0) {
            self.emit(EventKind::Usage, || Event::Usage { usage });
        }
    }

    /// Takes one agent's total. Reports repeat and overtake each other, so the largest stands.
    pub fn report_share(&mut self, agent: &str, total: Usage) {
        let (shares, agent) = (&mut self.spending.shares, clip(agent, MAX_NAME_BYTES));
        let has_room = shares.len() <= MAX_SUBAGENTS;
        match shares.iter_mut().find(|(id, _)| id == agent) {
            Some((_, share)) if share.tokens() < total.tokens() => *share = total,
            None if total.tokens() > 0 && has_room => shares.push((agent.to_owned(), total)),
            _ => return,
        }
        let sum = shares.iter().fold(Usage::default(), |sum, (_, share)| sum.plus_tokens(*share));
        self.set_usage(Some(sum));
        self.turn_usage = self.spent_in_turn();
    }

    /// What is used from now on is the new turn's.
    pub fn start_counting(&mut self) {
        self.spending.before_turn = self.usage.unwrap_or(Usage { cost_usd: Some(0.0), ..Usage::default() });
    }

    pub fn spent_in_turn(&self) -> Option<Usage> {
        self.usage?.since(self.spending.before_turn)
    }

    pub fn note_model(&mut self, model: &str) {
        let model = clip(model, MAX_NAME_BYTES);
        if !model.is_empty() && self.models.len() < MAX_MODELS && !self.models.iter().any(|known| known == model) {
            self.models.push(model.to_owned());
        }
    }
}
