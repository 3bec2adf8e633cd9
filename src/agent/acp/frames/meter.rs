//! What a conversation has used. A total that is known to be short is given as unknown.

use crate::events::{Tally, Usage};
use crate::json::Json;

#[derive(Debug, Default)]
pub struct Meter {
    /// Of all that we have been told.
    total: Usage,
    before_turn: Usage,
    /// Why the total is short.
    gap: Option<&'static str>,
    /// The same for `before_turn`.
    was_short: bool,
    is_turn_short: bool,
    models: Vec<String>,
    /// A request has ended, and only the ledger has its figures.
    pub wants_ledger: bool,
}

impl Meter {
    /// For a request, or for several.
    pub fn add(&mut self, used: Usage) {
        self.total = if self.total.tokens() == 0 { used } else { self.total.plus(used) };
    }

    /// For all of this turn's requests, which a ledger may have told of already.
    pub fn raise_turn_to(&mut self, used: Usage) {
        let total = self.before_turn.plus_tokens(used);
        if total.tokens() > self.total.tokens() {
            self.total = total;
        }
    }

    /// Takes the whole conversation's total, from a source that misses nothing.
    pub fn set_total(&mut self, total: Usage) {
        (self.total, self.gap, self.is_turn_short) = (total, None, self.was_short);
    }

    /// Something was used in this turn that we were not told.
    pub fn lose(&mut self, why: &'static str) {
        (self.gap, self.is_turn_short) = (self.gap.or(Some(why)), true);
    }

    /// Takes what a resumed conversation had used, if that is known.
    pub fn resume(&mut self, earlier: Option<Usage>) {
        let gap = earlier.is_none().then_some("the agent does not tell what was used before the resume");
        *self = Self { total: earlier.unwrap_or_default(), gap, ..Self::default() };
        self.begin_turn();
    }

    /// A model that has answered, in place of the session's.
    pub fn note_model(&mut self, model: String) {
        self.models.push(model);
    }

    pub(super) fn begin_turn(&mut self) {
        (self.before_turn, self.was_short, self.is_turn_short) = (self.total, self.gap.is_some(), false);
    }

    /// A budget goes by the tally, so that gets a short total too, though no event of it.
    pub(super) fn report(&mut self, tally: &mut Tally) {
        self.models.drain(..).for_each(|model| tally.note_model(&model));
        let known = Some(self.total).filter(|total| total.tokens() > 0);
        if self.gap.is_none() {
            tally.set_usage(known);
        } else {
            tally.usage = known;
        }
        let is_first = self.before_turn.tokens() == 0;
        tally.spending.before_turn =
            Usage { cost_usd: self.before_turn.cost_usd.or(is_first.then_some(0.0)), ..self.before_turn };
        tally.turn_usage = tally.spent_in_turn().filter(|_| !self.is_turn_short);
    }

    pub(super) fn conclude(&mut self, tally: &mut Tally) {
        self.report(tally);
        if let Some(why) = self.gap {
            tally.usage = None;
            tally.warn(&format!("usage is unknown: {why}"));
        }
    }
}

/// The protocol's `usage`, of an agent whose input includes the cache and whose output includes thoughts.
pub fn inclusive_usage(usage: Json) -> Option<Usage> {
    Some(Usage {
        input_tokens: usage.at(&["inputTokens"]).count()?,
        cached_input_tokens: usage.at(&["cachedReadTokens"]).count_or_zero()?,
        cache_write_tokens: usage.at(&["cachedWriteTokens"]).count_or_zero()?,
        output_tokens: usage.at(&["outputTokens"]).count()?,
        cost_usd: None,
    })
}
