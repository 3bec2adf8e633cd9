//! What opencode's frames really mean.

use crate::agent::acp::frames::{Meter, RpcError, Update, inclusive_usage};
use crate::agent::acp::habits::Habits;
use crate::events::{CallDetails, CallEnd, CallKind, FailureKind, ToolStatus, Usage};
use crate::json::Json;

#[derive(Default)]
pub struct OpencodeHabits {
    has_call: bool,
}

impl Habits for OpencodeHabits {
    fn notice(&mut self, update: &Update, _: &mut Meter) {
        self.has_call |= update.tag.is("tool_call");
    }

    fn is_preview(&self, _: &Update) -> bool {
        true
    }

    fn amend_details(&self, name: &str, _: &Update, details: &mut CallDetails) {
        if name == "task" {
            details.kind = CallKind::Subagent;
        }
    }

    fn amend_end(&self, update: &Update, output: &str, end: &mut CallEnd) {
        let exit = update.output.at(&["metadata", "exit"]);
        end.exit_code = exit.count().and_then(|code| code.try_into().ok());
        if end.status == ToolStatus::Failed && output.starts_with("The user rejected permission") {
            end.status = ToolStatus::Denied;
        } else if exit.raw() == Some("null") || update.title.is("Invalid Tool") {
            end.status = ToolStatus::Failed;
        }
    }

    fn asks_only_to_leave(&self, call: &Update) -> bool {
        call.kind.is("other") && call.input.at(&["parentDir"]).is_string()
    }

    /// Its figures are those of the turn's last request.
    fn count(&mut self, usage: Json, _: Json, meter: &mut Meter) {
        let thoughts = usage.at(&["thoughtTokens"]).count().unwrap_or(0);
        match inclusive_usage(usage).filter(|last| !std::mem::take(&mut self.has_call) && last.tokens() > 0) {
            Some(last) => meter.add(Usage {
                input_tokens: last.input_tokens + last.cached_input_tokens + last.cache_write_tokens,
                output_tokens: last.output_tokens + thoughts,
                ..last
            }),
            None => meter.lose("opencode gave the figures of a turn's last request at most"),
        }
    }

    fn failure_kind(&self, error: &RpcError) -> Option<FailureKind> {
        error.data.at(&["errorName"]).is("APIError").then_some(FailureKind::Api)
    }
}
