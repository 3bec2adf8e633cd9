//! What Gemini's frames really mean.

use crate::agent::acp::frames::{Meter, RpcError, Update, inclusive_usage};
use crate::agent::acp::habits::{Habits, Meaning};
use crate::events::{CallDetails, CallEnd, CallKind, Failure, FailureKind, ToolStatus};
use crate::json::Json;

#[derive(Default)]
pub struct GeminiHabits {
    /// The latest, unless a request has succeeded since.
    retry: Option<String>,
    has_subagent: bool,
}

impl Habits for GeminiHabits {
    fn notice(&mut self, update: &Update, meter: &mut Meter) {
        self.retry.take_if(|_| update.tag.is("usage_update"));
        // A request is logged after its `usage_update`, but before its calls. A subagent's are when its call ends.
        meter.wants_ledger |= update.call_id.is_string();
        self.has_subagent |=
            self.tool_name(update).is_some_and(|name| name == "invoke_agent") && update.status.is("completed");
    }

    fn chunk(&mut self, text: &str, is_thought: bool) -> Meaning {
        // The model's own thoughts begin with two stars.
        match is_thought {
            true if text.starts_with("[Retry ") => Meaning::Retry(self.retry.insert(text.to_owned()).clone()),
            true if text.starts_with("_[Stream interrupted") => Meaning::Nothing,
            false if matches!(text.strip_prefix("[MODE_UPDATE] "), Some("default" | "autoEdit" | "plan")) => {
                Meaning::Nothing
            }
            _ => Meaning::Words,
        }
    }

    fn tool_name(&self, update: &Update) -> Option<String> {
        Some(update.call_id.text()?.rsplit_once("__")?.0.to_owned())
    }

    fn is_preview(&self, _: &Update) -> bool {
        false
    }

    fn amend_details(&self, name: &str, update: &Update, details: &mut CallDetails) {
        match details.kind {
            CallKind::Execute => details.command = update.title.string(),
            _ if name == "invoke_agent" => details.kind = CallKind::Subagent,
            _ => {}
        }
    }

    fn amend_end(&self, update: &Update, output: &str, end: &mut CallEnd) {
        if end.status == ToolStatus::Failed && output.ends_with("was canceled by the user.") {
            end.status = ToolStatus::Denied;
        } else if update.kind.is("execute") && output.starts_with("Command cancelled by user") {
            end.status = ToolStatus::Failed;
        }
    }

    fn denial_ends_turn(&self) -> bool {
        false
    }

    fn count(&mut self, usage: Json, meta: Json, meter: &mut Meter) {
        meta.at(&["quota", "model_usage"])
            .for_each_element(|it| meter.note_model(it.at(&["model"]).string().unwrap_or_default()));
        match inclusive_usage(usage).zip(usage.at(&["thoughtTokens"]).count_or_zero()) {
            Some((mut used, thoughts)) if used.tokens() > 0 => {
                used.output_tokens = used.output_tokens.saturating_add(thoughts);
                meter.raise_turn_to(used);
            }
            _ => meter.lose("gemini gave no figures for a turn"),
        }
        if std::mem::take(&mut self.has_subagent) {
            meter.lose("gemini leaves out what its subagents use");
        }
    }

    /// It says `end_turn` for an answer that was cut, blocked, empty or malformed.
    fn doubt(&mut self, has_answer: bool) -> Option<Failure> {
        match self.retry.take() {
            Some(retry) => {
                Some(Failure::new(FailureKind::Api, format!("gemini gave up on the model's answer: {retry}")))
            }
            None => (!has_answer).then(|| Failure::new(FailureKind::Api, "the model's answer was empty or blocked")),
        }
    }

    fn failure_kind(&self, error: &RpcError) -> Option<FailureKind> {
        error.code.count().map(FailureKind::of_http_status)
    }
}
