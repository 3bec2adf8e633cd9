//! Asks Claude for its effective settings, and holds back the prompt if `access` or `isolation` cannot hold with them.
//!
//! Managed settings outrank our `--settings`, and come from more places than a file, so only the CLI can tell.

use serde_json::json;

use super::control;
use super::loosening::{self, at, is_set};
use crate::agent::options::{Access, AgentOptions};
use crate::agent::protocol::{Outgoing, ProtocolEvent};
use crate::events::Reader;
use crate::json::{Json, parse};

const REQUEST_ID: &str = "private-settings";
const MAX_NAMED: usize = 10;

#[derive(Debug)]
pub struct SettingsCheck {
    access: Access,
    isolated: bool,
    enclosed: bool,
    asks_within_enclosure: bool,
    awaited: bool,
    /// The CLI's answer to `initialize` said so.
    sandbox_is_off: bool,
}

impl SettingsCheck {
    pub fn new(options: &AgentOptions) -> Self {
        Self {
            access: options.access,
            isolated: options.isolation.is_some(),
            enclosed: options.enclosure().is_some(),
            asks_within_enclosure: options.asks_within_enclosure(),
            awaited: false,
            sandbox_is_off: false,
        }
    }

    /// Takes the answer to `initialize`, or `None` if that was too long to read.
    pub fn begin(&mut self, line: Option<&str>, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        let answer = line.map(answer_in);
        let promises_nothing = self.access == Access::Full && !self.isolated;
        if promises_nothing || answer.is_some_and(is_from_stand_in) {
            return Some(ProtocolEvent::Ready);
        }
        self.sandbox_is_off = answer.is_some_and(|answer| at(answer, "sandbox_enabled").bool() == Some(false));
        self.awaited = true;
        outgoing.send_json(&control::request(REQUEST_ID, json!({ "subtype": "get_settings" })));
        None
    }

    /// Takes any other reply.
    pub fn read(&mut self, reply: &control::Response, line: &str, reader: &mut Reader) -> Option<ProtocolEvent> {
        if !(reply.request_id.is(REQUEST_ID) && std::mem::take(&mut self.awaited)) {
            return None;
        }
        let answer = answer_in(line);
        let effective = at(answer, "effective");
        if !effective.is_object() {
            let cause = reply.error.string().unwrap_or_else(|| "its answer has none".to_owned());
            return Some(self.unchecked(&format!("it did not report them ({cause})")));
        }
        let managed = managed(answer);
        let breaches = self.breaches(effective, managed);
        if !breaches.is_empty() {
            return Some(self.refusal(&breaches));
        }
        if self.isolated {
            for name in loosening::exposed_keys(effective, managed).iter().take(MAX_NAMED) {
                reader.warn(&format!("tools can read env.{name} of Claude's managed settings, and so can the model"));
            }
        }
        Some(ProtocolEvent::Ready)
    }

    /// Takes the start of any other reply that was too long to read.
    pub fn miss(&mut self, head: &str) -> Option<ProtocolEvent> {
        (head.contains(&format!(r#""request_id":"{REQUEST_ID}""#)) && std::mem::take(&mut self.awaited))
            .then(|| self.unchecked("they are longer than maxLineBytes"))
    }

    fn breaches(&self, effective: Json, managed: Json) -> Vec<String> {
        let mut found = loosening::of_asking(effective, managed);
        if self.enclosed {
            found.retain(|_| self.asks_within_enclosure);
            found.extend(loosening::of_enclosure(effective));
            return found;
        }
        if self.access != Access::Full {
            found.extend(loosening::of_commands(effective));
        }
        if self.isolated {
            found.extend(loosening::of_isolation(effective, managed));
            if found.is_empty() && self.sandbox_is_off {
                found.push("sandbox (the CLI reports that it is off)".to_owned());
            }
        }
        found
    }

    fn refusal(&self, breaches: &[String]) -> ProtocolEvent {
        let mut names = breaches[..breaches.len().min(MAX_NAMED)].join(", ");
        if breaches.len() > MAX_NAMED {
            names = format!("{names} and {} more", breaches.len() - MAX_NAMED);
        }
        ProtocolEvent::Refused(format!("{} cannot hold with Claude's managed settings: {names}", self.promise()))
    }

    fn unchecked(&self, cause: &str) -> ProtocolEvent {
        ProtocolEvent::Refused(format!("{} cannot be checked against Claude's settings: {cause}", self.promise()))
    }

    fn promise(&self) -> &'static str {
        match (self.enclosed, self.isolated) {
            (true, _) => "`sandbox`",
            (_, true) => "`isolation`",
            _ => "`access`",
        }
    }
}

fn answer_in(line: &str) -> Json<'_> {
    at(parse(line).unwrap_or_default(), "response.response")
}

/// A script that plays the CLI may answer nothing but `initialize`. The real one has models, and describes itself.
fn is_from_stand_in(answer: Json) -> bool {
    !["models", "pid", "claude_code_version"].iter().any(|key| is_set(at(answer, key)))
}

fn managed(answer: Json) -> Json {
    let mut settings = Json::default();
    at(answer, "sources").for_each_element(|source| {
        if at(source, "source").is("policySettings") {
            settings = at(source, "settings");
        }
    });
    settings
}
