//! What Qwen's frames really mean.

use crate::agent::acp::frames::{Meter, RpcError, Update, early_stop, inclusive_usage};
use crate::agent::acp::habits::{Habits, Meaning, kind_of_status_in};
use crate::events::{CallDetails, CallEnd, CallKind, Failure, FailureKind, ToolStatus, short_id};
use crate::json::Json;

#[derive(Default)]
pub struct QwenHabits {
    /// The latest update is its own word of a background task.
    is_notice: bool,
    /// The latest update is of a turn of its own, and is not marked as the model's.
    may_be_failure: bool,
    background_failure: Option<Failure>,
}

impl Habits for QwenHabits {
    fn notice(&mut self, update: &Update, meter: &mut Meter) {
        if let Some(used) = inclusive_usage(update.meta.at(&["usage"])) {
            meter.add(used);
        }
        let source = update.meta.at(&["source"]);
        self.is_notice = source.is("background_notification") || source.is("background_task_completed");
        self.may_be_failure = source.is_nullish() && self.begins_background_turn(update);
    }

    fn chunk(&mut self, text: &str, _: bool) -> Meaning {
        if let Some(cause) = text.strip_prefix("[notification error] ").filter(|_| self.may_be_failure) {
            self.background_failure = Some(Failure::new(kind_of_status_in(cause).unwrap_or(FailureKind::Api), cause));
            return Meaning::Nothing;
        }
        if self.is_notice { Meaning::Nothing } else { Meaning::Words }
    }

    fn notification(&mut self, method: &str, params: Json, _: &mut Meter) -> Option<Meaning> {
        match method {
            "_qwencode/end_turn" => {
                let reason = params.at(&["reason"]);
                let stop = (!reason.is("end_turn")).then(|| early_stop(reason));
                Some(Meaning::BackgroundTurnEnded(self.background_failure.take().or(stop)))
            }
            _ => method.trim_start_matches('_').starts_with("qwen/notify/").then_some(Meaning::Nothing),
        }
    }

    fn begins_background_turn(&self, update: &Update) -> bool {
        update.meta.at(&["backgroundTurn"]).is_object()
    }

    fn parent_id(&self, update: &Update) -> Option<String> {
        short_id(update.meta.at(&["parentToolCallId"]))
    }

    fn tool_name(&self, update: &Update) -> Option<String> {
        update.meta.at(&["toolName"]).string()
    }

    fn amend_details(&self, name: &str, _: &Update, details: &mut CallDetails) {
        if name == "agent" {
            details.kind = CallKind::Subagent;
        }
    }

    fn amend_end(&self, update: &Update, output: &str, end: &mut CallEnd) {
        if end.status == ToolStatus::Failed && output.ends_with("was canceled by the user.") {
            end.status = ToolStatus::Denied;
        }
        // A command that a signal ended is said to have exited with 0.
        if update.output.at(&["signal"]).is_nullish() {
            end.exit_code = update.output.at(&["exitCode"]).count().and_then(|code| code.try_into().ok());
        }
    }

    /// An id is `name(login)`, perhaps behind `$runtime|login|`.
    fn model_name<'a>(&self, id: &'a str) -> &'a str {
        let name = id.rsplit_once('|').map_or(id, |(_, name)| name);
        name.rsplit_once('(').map_or(name, |(name, _)| name)
    }

    fn count(&mut self, _: Json, _: Json, _: &mut Meter) {}

    fn failure_kind(&self, error: &RpcError) -> Option<FailureKind> {
        if let Some(status) = error.code.count() {
            return Some(FailureKind::of_http_status(status));
        }
        let details = error.data.at(&["details"]).text()?;
        kind_of_status_in(&details).or(details.starts_with("Model stream ended").then_some(FailureKind::Api))
    }
}
