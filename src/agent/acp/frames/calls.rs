//! Follows tool calls through their updates, each of which holds only what has changed.

use std::collections::VecDeque;
use std::time::Instant;

use serde_json::value::RawValue;

use super::shapes::Update;
use crate::agent::acp::habits::{Habits, UNNAMED};
use crate::events::{Call, CallDetails, CallEnd, CallKind, MAX_NAME_BYTES, Tally, ToolStatus, clip, short_id};

/// Beyond this many calls at once, the oldest is no longer followed. As many ended ones are remembered.
const MAX_FOLLOWED: usize = 1024;
/// Of each call's input and details, and of its output so far, while it is followed.
const MAX_KEPT_BYTES: usize = 64 * 1024;

#[derive(Debug, Default)]
pub struct Followed {
    pub id: String,
    /// The agent's own name for the tool, or else the call's first title.
    pub name: String,
    pub input: Option<Box<RawValue>>,
    pub details: CallDetails,
    parent_id: Option<String>,
    output: String,
    /// Since when it has been free to run, in a live run.
    began: Option<Instant>,
    is_announced: bool,
    was_asked_about: bool,
    was_updated: bool,
    /// A call of one of the caller's functions has been put down to it.
    is_claimed: bool,
}

#[derive(Debug, Default)]
pub struct Calls {
    /// It stands before the names of the caller's functions.
    function_prefix: Option<String>,
    /// No agent says how long a call took, so that is known only of frames that are read as they come.
    pub is_timed: bool,
    followed: VecDeque<Followed>,
    ended: VecDeque<String>,
    /// It was denied before any update of it came, so its `tool_call` may yet come.
    denied_early: Option<String>,
    /// One was denied, and the model has done nothing since.
    pub last_denied: Option<String>,
}

impl Calls {
    pub fn new(function_prefix: Option<String>) -> Self {
        Self { function_prefix, ..Self::default() }
    }

    /// An agent may use an id again, so only an update of an ended call is old news.
    pub fn is_new(&self, update: &Update) -> bool {
        let id = short_id(update.call_id).unwrap_or_default();
        let is_late = update.tag.is("tool_call") && self.denied_early.as_ref() == Some(&id);
        self.position(&id).is_none() && !is_late && !(self.ended.contains(&id) && update.tag.is("tool_call_update"))
    }

    pub fn update(&mut self, update: &Update, habits: &dyn Habits, tally: &mut Tally) {
        let index = self.follow(update, habits, tally);
        self.denied_early.take_if(|id| update.call_id.is(id));
        let Some(index) = index else { return };
        self.followed[index].was_updated = true;
        let status = match update.status.text().as_deref() {
            Some("completed") => ToolStatus::Completed,
            Some("failed") => ToolStatus::Failed,
            status => {
                if status == Some("in_progress") || !habits.is_preview(update) {
                    self.announce(index, tally);
                }
                let (call, output) = (&mut self.followed[index], update.text());
                // What comes with a pending call describes it.
                if !output.is_empty() && status != Some("pending") {
                    clip(&output, MAX_KEPT_BYTES).clone_into(&mut call.output);
                }
                return call.shrink();
            }
        };
        let output = Some(update.text()).filter(|text| !text.is_empty());
        let (output, mut end) = (output.unwrap_or_else(|| self.followed[index].output.clone()), CallEnd::from(status));
        habits.amend_end(update, &output, &mut end);
        let took = self.followed[index].began.map(|began| began.elapsed().as_millis());
        end.duration_ms = end.duration_ms.or(took.and_then(|took| took.try_into().ok()));
        if end.exit_code.is_some_and(|code| code != 0) {
            end.status = ToolStatus::Failed;
        }
        // A tool can fail with any words, those of a denial too.
        if end.status == ToolStatus::Denied && !self.followed[index].was_asked_about {
            end.status = ToolStatus::Failed;
        }
        self.end(index, end, output, tally);
    }

    /// Takes the call of a permission request, which may be the first that we hear of it.
    pub fn asked_about(&mut self, call: &Update, habits: &dyn Habits, tally: &mut Tally) -> Option<&Followed> {
        let index = self.follow(call, habits, tally)?;
        self.announce(index, tally);
        let call = &mut self.followed[index];
        call.was_asked_about = true;
        call.shrink();
        Some(call)
    }

    /// The wait for permission is no part of a call's duration.
    pub fn allow(&mut self, id: &str) {
        if let Some(index) = self.position(id) {
            self.followed[index].began = Some(Instant::now());
        }
    }

    /// Not every agent ends a call that we have denied.
    pub fn deny(&mut self, id: &str, message: String, tally: &mut Tally) {
        if let Some(index) = self.position(id) {
            self.denied_early = (!self.followed[index].was_updated).then(|| id.to_owned());
            self.end(index, ToolStatus::Denied.into(), message, tally);
        }
    }

    /// MCP does not say which call a request is for. Gives the id of the oldest that it can be, preferring an equal
    /// input. With `is_strict`, no other will do.
    pub fn claim(
        &mut self,
        function: &str,
        input: Option<&RawValue>,
        is_strict: bool,
        tally: &mut Tally,
    ) -> Option<String> {
        let value =
            |raw: Option<&RawValue>| serde_json::from_str::<serde_json::Value>(raw.map_or("{}", RawValue::get)).ok();
        let is_it = |call: &Followed| {
            call.name == UNNAMED && !call.is_announced && value(call.input.as_deref()) == value(input)
        };
        if let Some((index, prefix)) = self.followed.iter().position(is_it).zip(self.function_prefix.as_ref()) {
            self.followed[index].name = format!("{prefix}{function}");
            self.announce(index, tally);
        }
        let is_named = |name: &str| match &self.function_prefix {
            Some(prefix) => name.strip_prefix(prefix) == Some(function),
            None => name.contains(function),
        };
        let open =
            self.followed.iter_mut().filter(|call| call.is_announced && !call.is_claimed && is_named(&call.name));
        let open = open.filter(|call| !is_strict || value(call.input.as_deref()) == value(input));
        let call = open.min_by_key(|call| call.input.as_deref().map(RawValue::get) != input.map(RawValue::get))?;
        call.is_claimed = true;
        Some(call.id.clone())
    }

    /// The name that the caller sees.
    pub fn shown_name<'a>(&self, name: &'a str) -> &'a str {
        self.function_prefix.as_ref().and_then(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
    }

    /// Those that have not ended stay unfinished.
    pub fn end_turn(&mut self, tally: &mut Tally) {
        while !self.followed.is_empty() {
            self.forget(0, tally);
        }
        tally.tool_calls.abandon_open();
        self.last_denied = None;
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.followed.iter().rposition(|call| call.id == id)
    }

    fn follow(&mut self, update: &Update, habits: &dyn Habits, tally: &mut Tally) -> Option<usize> {
        let id = short_id(update.call_id)?;
        if self.is_new(update) {
            if self.followed.len() == MAX_FOLLOWED {
                self.forget(0, tally);
            }
            self.followed.push_back(Followed {
                id: id.clone(),
                parent_id: habits.parent_id(update),
                ..Followed::default()
            });
        }
        let index = self.position(&id)?;
        let call = &mut self.followed[index];
        if !call.is_announced {
            let title = || update.title.string().filter(|_| call.name.is_empty());
            if let Some(name) = habits.tool_name(update).or_else(title) {
                clip(&name, MAX_NAME_BYTES).clone_into(&mut call.name);
            }
            call.input = update.input.to_raw().or(call.input.take());
            let mut told = update.details();
            if update.kind.is_nullish() && call.details.kind == CallKind::Execute {
                told = CallDetails {
                    command: update.input.at(&["command"]).string(),
                    ..CallDetails::of_kind(CallKind::Execute)
                };
            } else if update.kind.is_nullish() {
                told.kind = call.details.kind;
            }
            habits.amend_details(&call.name, update, &mut told);
            let earlier = std::mem::take(&mut call.details);
            let paths = if told.paths.is_empty() { earlier.paths } else { told.paths };
            call.details = CallDetails { kind: told.kind, command: told.command.or(earlier.command), paths };
        }
        Some(index)
    }

    fn announce(&mut self, index: usize, tally: &mut Tally) {
        if std::mem::replace(&mut self.followed[index].is_announced, true) {
            return;
        }
        self.followed[index].began = self.is_timed.then(Instant::now);
        let Followed { id, name, input, details, parent_id, .. } = &self.followed[index];
        let call = Call { id, name: self.shown_name(name), parent_id: parent_id.as_deref(), kind: details.kind };
        tally.tool_call(call, || details.clone(), || input.clone());
    }

    fn end(&mut self, index: usize, end: CallEnd, output: String, tally: &mut Tally) {
        let Some(call) = self.forget(index, tally) else { return };
        tally.tool_result(&call.id, end, || output);
        if end.status == ToolStatus::Denied {
            self.last_denied = Some(self.shown_name(&call.name).to_owned());
        }
    }

    fn forget(&mut self, index: usize, tally: &mut Tally) -> Option<Followed> {
        self.announce(index, tally);
        let call = self.followed.remove(index)?;
        if self.ended.len() == MAX_FOLLOWED {
            self.ended.pop_front();
        }
        self.ended.push_back(call.id.clone());
        Some(call)
    }
}

impl Followed {
    fn shrink(&mut self) {
        self.input.take_if(|input| input.get().len() > MAX_KEPT_BYTES);
        if self.details.size() > MAX_KEPT_BYTES {
            self.details = CallDetails::of_kind(self.details.kind);
        }
    }
}
