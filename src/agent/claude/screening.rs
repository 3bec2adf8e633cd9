//! Keeps a `PermissionRequest` hook from approving a call that goes beyond `access`.
//!
//! The CLI asks such a hook and us at once, and takes the first answer. But it waits for a `PreToolUse` callback before
//! it asks either, so with such a hook the call is judged there. Skills and edited settings add hooks at any time, so
//! the CLI is asked for its hooks at each such call. Without one, the call is left to the CLI's own request, which
//! comes after its deny rules and says why it asks.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::control::{self, Response};
use super::loosening::{any_element, at, is_set};
use crate::agent::gate::Gate;
use crate::agent::options::{Access, AgentOptions};
use crate::agent::permission::{ActionKind, Concern, Decision, Request};
use crate::agent::protocol::{Outgoing, ProtocolEvent};
use crate::agent::sensitive;
use crate::json::Json;

pub const CALLBACK: &str = "screening";
const LISTING_ID: &str = "private-hooks";
/// The CLI denies a call that has waited this long. Its timers end a little above it.
const PATIENCE_SECONDS: u32 = 2_000_000;
/// Beyond either limit, a call is judged without asking for the hooks.
const MAX_HELD: usize = 256;
const MAX_HELD_BYTES: usize = 32 * 1024 * 1024;
/// Beyond this many, the oldest is forgotten, and would be asked about again.
const MAX_ALLOWED: usize = 256;

/// Isolation turns all hooks off. An enclosure leaves an administrator's on.
pub fn is_needed(options: &AgentOptions) -> bool {
    (options.access != Access::Full && options.isolation.is_none()) || options.asks_within_enclosure()
}

pub fn hook() -> Value {
    json!([{ "hookCallbackIds": [CALLBACK], "timeout": PATIENCE_SECONDS, "onFailure": "block" }])
}

pub struct Screening {
    gate: Gate,
    /// Each waits for the listing of that id.
    held: Vec<(String, Request)>,
    listings: u64,
    /// The ids of the callbacks that wait for a decision.
    judged: Vec<String>,
    /// A fingerprint of each call that the caller has allowed, and that the CLI has not yet asked about.
    allowed: VecDeque<u64>,
    hasher: RandomState,
}

impl Screening {
    pub fn new(options: &AgentOptions, workspace: &Path) -> Self {
        Self {
            gate: Gate::new(options, workspace),
            held: Vec::new(),
            listings: 0,
            judged: Vec::new(),
            allowed: VecDeque::new(),
            hasher: RandomState::new(),
        }
    }

    /// Takes the callback. The hooks in the definition of a named agent or a subagent are in no listing.
    pub fn begin(
        &mut self,
        mut request: Request,
        is_from_agent: bool,
        outgoing: &mut Outgoing,
    ) -> Option<ProtocolEvent> {
        let action = &request.action;
        if action.kind == ActionKind::Edit && action.paths.iter().any(|path| sensitive::may_be(path, &self.gate, &[])) {
            request.concern = Concern::Other;
        }
        // A question does nothing, whoever answers it.
        if action.kind == ActionKind::Question || self.gate.rule(action, request.concern).is_some() {
            outgoing.send_json(&control::success_reply(&request.id, "{}"));
            return None;
        }
        let size = |request: &Request| request.input.as_ref().map_or(0, |input| input.get().len());
        let bytes: usize = self.held.iter().map(|(_, held)| size(held)).sum();
        if is_from_agent || self.held.len() == MAX_HELD || bytes + size(&request) > MAX_HELD_BYTES {
            return Some(self.judge(request));
        }
        self.listings += 1;
        let id = format!("{LISTING_ID}-{}", self.listings);
        outgoing.send_json(&control::request(&id, json!({ "subtype": "get_hooks_listing" })));
        self.held.push((id, request));
        None
    }

    /// Takes any reply. A CLI that cannot list its hooks is taken to have one.
    pub fn read(&mut self, reply: &Response, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        let request = self.take_held(|id| reply.request_id.is(id))?;
        let hooks = at(reply.response, "hooks");
        if !hooks.is_array() || any_element(hooks, can_approve) {
            return Some(self.judge(request));
        }
        outgoing.send_json(&control::success_reply(&request.id, "{}"));
        None
    }

    /// Takes the start of any reply that was too long to read.
    pub fn miss(&mut self, head: &str) -> Option<ProtocolEvent> {
        let request = self.take_held(|id| head.contains(&format!(r#""request_id":"{id}""#)))?;
        Some(self.judge(request))
    }

    pub fn withdraw(&mut self, id: &str) {
        self.held.retain(|(_, request)| request.id != id);
        self.judged.retain(|judged| judged != id);
    }

    /// `None` if `request` did not come from the callback.
    pub fn reply(&mut self, request: &Request, decision: &Decision) -> Option<String> {
        self.judged.swap_remove(self.judged.iter().position(|id| *id == request.id)?);
        let fields = match decision {
            Decision::Deny { message } => {
                format!(r#","permissionDecision":"deny","permissionDecisionReason":{}"#, json!(message))
            }
            // It gives no decision, so that the user's deny rules and hooks still have their say.
            Decision::Allow { updated_input } => {
                let updated = updated_input.as_deref().filter(|input| input.get() != "{}");
                if self.allowed.len() == MAX_ALLOWED {
                    self.allowed.pop_front();
                }
                self.allowed.extend(self.fingerprint(request, updated.or(request.input.as_deref())));
                updated.map(|input| format!(r#","updatedInput":{input}"#)).unwrap_or_default()
            }
        };
        let output = format!(r#"{{"hookSpecificOutput":{{"hookEventName":"PreToolUse"{fields}}}}}"#);
        Some(control::success_reply(&request.id, &output))
    }

    /// Whether the caller has allowed this very call already. Another hook may have changed its input since.
    pub fn was_allowed(&mut self, request: &Request) -> bool {
        if self.allowed.is_empty() {
            return false;
        }
        let wanted = self.fingerprint(request, request.input.as_deref());
        self.allowed.iter().position(|it| Some(*it) == wanted).and_then(|index| self.allowed.remove(index)).is_some()
    }

    fn take_held(&mut self, is_meant: impl Fn(&str) -> bool) -> Option<Request> {
        Some(self.held.remove(self.held.iter().position(|(id, _)| is_meant(id))?).1)
    }

    fn judge(&mut self, request: Request) -> ProtocolEvent {
        self.judged.push(request.id.clone());
        ProtocolEvent::Asked(request)
    }

    /// The CLI writes an input anew, so its text is not compared.
    fn fingerprint(&self, request: &Request, input: Option<&RawValue>) -> Option<u64> {
        let input = input.filter(|input| !Json::from(*input).is_too_wide())?;
        let input: Value = serde_json::from_str(input.get()).ok()?;
        Some(self.hasher.hash_one((&request.tool_call_id, &request.tool_name, input)))
    }
}

/// Its matcher is not looked at: the CLI also matches a tool by other names.
fn can_approve(hook: Json) -> bool {
    at(hook, "event").is("PermissionRequest") && !is_set(at(hook, "disabled")) && !is_set(at(hook, "runsInBackground"))
}
