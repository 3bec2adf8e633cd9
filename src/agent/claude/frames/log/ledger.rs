//! What a log's requests used. Each of its blocks repeats a request's figures, and the CLI adds its own total at exit.

use std::collections::VecDeque;

use super::super::Message;
use super::super::result::checked_usage;
use super::seen::{self, Seen};
use crate::events::{EventKind, Request, Tally, Usage, short_id};
use crate::json::{Json, fields_of, shape};

/// An older CLI wrote its subagents' blocks between each other's.
const MAX_RECENT: usize = 32;

shape! {
    struct Tokens<'a> {
        input_tokens: Json<'a>,
        output_tokens: Json<'a>,
        cache_read_input_tokens: Json<'a>,
        cache_creation_input_tokens: Json<'a>,
    }
    struct CostState<'a> {
        by_model = "modelUsage": Json<'a>,
        dollars = "totalCostUSD": Json<'a>,
        is_guess = "hasUnknownModelCost": Json<'a>,
    }
}

#[derive(Default)]
pub struct Ledger {
    /// The latest requests, each with the hash of its id.
    recent: VecDeque<(u64, Usage)>,
    seen: Seen,
    requests: Usage,
    /// The CLI's latest total, and the requests since.
    total: Usage,
    /// What has been spent since that total, and has no record.
    gaps: Vec<&'static str>,
    /// The log has ended, so the CLI's total may already hold the requests that are still to be read.
    pub is_closed: bool,
}

impl Ledger {
    pub fn count(&mut self, message: &Message, parent_id: Option<&str>, tally: &mut Tally) {
        let Some(usage) = tokens(message.usage) else { return self.leave_out("a request without figures") };
        let Some((usage, is_more)) = self.news(message.id, usage).filter(|(usage, _)| usage.tokens() > 0) else {
            return;
        };
        self.requests = self.requests.plus_tokens(usage);
        if !self.is_closed {
            self.total = Usage { cost_usd: None, ..self.total.plus_tokens(usage) };
        } else if self.requests.tokens() > self.total.tokens() {
            self.total = self.requests;
        }
        tally.set_usage(Some(self.total));
        if tally.filter.wants(EventKind::Text) {
            let (parent_id, model) = (parent_id.map(Into::into), short_id(message.model));
            tally.moment.request = Some(Request { parent_id, model, usage, is_more });
        }
    }

    /// The CLI's total also holds compaction and cut requests. After a kill it starts again from zero, and is no use.
    pub fn settle(&mut self, line: &str, tally: &mut Tally) {
        let state: CostState = fields_of(line);
        let Some(total) =
            checked_usage(state.by_model, state.dollars, tally).filter(|it| it.since(self.total).is_some())
        else {
            return;
        };
        self.total = Usage { cost_usd: total.cost_usd.filter(|_| state.is_guess.bool() != Some(true)), ..total };
        self.gaps.clear();
        tally.set_usage(Some(self.total));
    }

    pub fn leave_out(&mut self, what: &'static str) {
        if !self.gaps.contains(&what) {
            self.gaps.push(what);
        }
    }

    pub fn warn_of_gaps(&self, tally: &mut Tally) {
        for what in &self.gaps {
            tally.warn(&format!("usage leaves out {what}"));
        }
    }

    /// What has not been counted yet, and whether some of it has. An older CLI's output grows from block to block.
    fn news(&mut self, id: Json, usage: Usage) -> Option<(Usage, bool)> {
        let Some(id) = id.text() else { return Some((usage, false)) };
        let hash = seen::hash(&id);
        if let Some((_, counted)) = self.recent.iter_mut().find(|(recent, _)| *recent == hash) {
            let more = usage.since(*counted)?;
            *counted = usage;
            return Some((more, true));
        }
        if !self.seen.insert(&id) {
            return None;
        }
        self.recent.truncate(MAX_RECENT - 1);
        self.recent.push_front((hash, usage));
        Some((usage, false))
    }
}

fn tokens(usage: Json) -> Option<Usage> {
    let tokens = usage.read::<Option<Tokens>>()?;
    let cached_input_tokens = tokens.cache_read_input_tokens.count_or_zero()?;
    let cache_write_tokens = tokens.cache_creation_input_tokens.count_or_zero()?;
    Some(Usage {
        input_tokens: tokens.input_tokens.count()? + cached_input_tokens + cache_write_tokens,
        cached_input_tokens,
        cache_write_tokens,
        output_tokens: tokens.output_tokens.count()?,
        cost_usd: None,
    })
}
