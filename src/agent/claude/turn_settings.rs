//! Gives one turn its own model and effort. Claude keeps either for good, so the session's are named again afterwards.

use serde_json::json;

use super::control::{self, Response};
use crate::agent::protocol::Outgoing;
use crate::json::{Json, shape};

const READ_ID: &str = "private-turn-settings";
const CHANGE_ID: &str = "turn-settings";
const RESTORE_ID: &str = "session-settings";

/// The CLI would take any other, and ignore it.
pub const EFFORTS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];

shape! {
    struct Settings<'a> { applied: Option<Applied<'a>> }
    struct Applied<'a> { model: Json<'a>, effort: Json<'a> }
}

#[derive(Debug, Default)]
pub struct Choice {
    pub model: Option<String>,
    pub effort: Option<String>,
}

#[derive(Debug, Default)]
pub struct TurnSettings {
    wanted: Choice,
    /// The session's own, while the turn's are in force.
    usual: Option<Choice>,
    /// Replies that have to come before the next prompt may go.
    unanswered: usize,
}

impl TurnSettings {
    pub fn is_settled(&self) -> bool {
        self.unanswered == 0
    }

    pub fn change(&mut self, wanted: Choice, outgoing: &mut Outgoing) {
        self.wanted = wanted;
        if self.is_settled() {
            self.read_usual(outgoing);
        }
    }

    pub fn restore(&mut self, outgoing: &mut Outgoing) {
        let wanted = std::mem::take(&mut self.wanted);
        if let Some(usual) = self.usual.take() {
            self.send(RESTORE_ID, &wanted, &usual, outgoing);
        }
    }

    /// An error says why the next prompt cannot have the settings that are meant for it.
    pub fn read(&mut self, reply: &Response, outgoing: &mut Outgoing) -> Result<(), String> {
        let id = reply.request_id.text().unwrap_or_default();
        if ![READ_ID, CHANGE_ID, RESTORE_ID].contains(&&*id) {
            return Ok(());
        }
        self.unanswered = self.unanswered.saturating_sub(1);
        if let Some(error) = reply.error.string() {
            return Err(format!("claude could not change its model or effort: {error}"));
        }
        if id == READ_ID {
            let applied = reply.response.read::<Option<Settings>>().and_then(|it| it.applied).unwrap_or_default();
            self.usual = Some(Choice { model: applied.model.string(), effort: applied.effort.string() });
            let wanted = std::mem::take(&mut self.wanted);
            self.send(CHANGE_ID, &wanted, &wanted, outgoing);
            self.wanted = wanted;
        } else if id == RESTORE_ID && self.is_settled() {
            self.read_usual(outgoing);
        }
        Ok(())
    }

    fn read_usual(&mut self, outgoing: &mut Outgoing) {
        if self.wanted.model.is_some() || self.wanted.effort.is_some() {
            self.unanswered += 1;
            outgoing.send_json(&control::request(READ_ID, json!({ "subtype": "get_settings" })));
        }
    }

    /// Sets those of `values` that `changed` has.
    fn send(&mut self, id: &str, changed: &Choice, values: &Choice, outgoing: &mut Outgoing) {
        let model = changed.model.as_ref().map(|_| json!({ "subtype": "set_model", "model": values.model }));
        let settings = json!({ "effortLevel": values.effort });
        let effort = changed.effort.as_ref().map(|_| json!({ "subtype": "apply_flag_settings", "settings": settings }));
        for request in model.into_iter().chain(effort) {
            self.unanswered += 1;
            outgoing.send_json(&control::request(id, request));
        }
    }
}
