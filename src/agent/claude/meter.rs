//! Asks Claude what it has spent in mid-turn. Its frames alone would miss subagents, and most of the output.

use serde_json::json;

use super::control::{self, Response};
use super::frames::usage_of_session;
use crate::agent::protocol::Outgoing;
use crate::events::{Tally, Usage};

/// The reply also tells of the user's plan.
const BASELINE_ID: &str = "private-usage-before";
const POLL_ID: &str = "private-usage";

#[derive(Debug, Default)]
pub struct Meter {
    is_running: bool,
    polls_sent: u64,
    polls_answered: u64,
    /// Something has happened since the latest poll was sent.
    is_stale: bool,
    /// The hook callbacks that hold back a model request, each with the number of the poll that it waits for.
    checkpoints: Vec<(String, u64)>,
}

impl Meter {
    pub fn start(&mut self, outgoing: &mut Outgoing) {
        self.is_running = true;
        ask(BASELINE_ID, outgoing);
    }

    pub fn stop(&mut self) {
        self.is_running = false;
    }

    /// One poll is under way at a time.
    pub fn poll(&mut self, outgoing: &mut Outgoing) {
        self.is_stale = self.is_running;
        if self.is_stale && self.polls_sent == self.polls_answered {
            (self.is_stale, self.polls_sent) = (false, self.polls_sent + 1);
            ask(POLL_ID, outgoing);
        }
    }

    /// The callback is answered once the driver has seen the total, and has had the chance to interrupt.
    pub fn hold(&mut self, request_id: &str, outgoing: &mut Outgoing) {
        let awaited = if self.is_running { self.polls_sent + 1 } else { 0 };
        self.checkpoints.push((request_id.to_owned(), awaited));
        self.poll(outgoing);
    }

    pub fn can_release(&self) -> bool {
        self.checkpoints.iter().any(|(_, poll)| *poll <= self.polls_answered || !self.is_running)
    }

    pub fn release(&mut self, outgoing: &mut Outgoing) {
        for (id, _) in self.checkpoints.extract_if(.., |(_, poll)| *poll <= self.polls_answered || !self.is_running) {
            outgoing.send_json(&control::success_reply(&id, "{}"));
        }
    }

    pub fn is_baseline(reply: &Response) -> bool {
        reply.request_id.is(BASELINE_ID)
    }

    pub fn read(&mut self, reply: &Response, tally: &mut Tally, outgoing: &mut Outgoing) {
        let total = usage_of_session(reply.response);
        if Self::is_baseline(reply) {
            tally.usage = total.filter(|total| total.tokens() > 0).or(tally.usage);
            tally.start_counting();
        } else if reply.request_id.is(POLL_ID) {
            self.polls_answered = self.polls_sent;
            // A result may have overtaken the reply.
            if total.map(Usage::tokens) > Some(tally.usage.map_or(0, Usage::tokens)) {
                tally.set_usage(total);
            }
            if self.is_stale {
                self.poll(outgoing);
            }
        }
    }
}

fn ask(id: &str, outgoing: &mut Outgoing) {
    // Without that field, the CLI would first read a week of logs.
    outgoing.send_json(&control::request(id, json!({ "subtype": "get_usage", "skip_behaviors": true })));
}
