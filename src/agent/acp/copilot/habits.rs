//! What Copilot's frames really mean.

use crate::agent::acp::frames::{Meter, Update, inclusive_usage};
use crate::agent::acp::habits::{Habits, Meaning, kind_of_status_in};
use crate::events::{CallEnd, Failure, FailureKind, ToolStatus, Usage};
use crate::json::Json;

#[derive(Default)]
pub struct CopilotHabits {
    /// Its figures are the running total of the process.
    reported: Usage,
}

impl Habits for CopilotHabits {
    fn restart(&mut self) {
        self.reported = Usage::default();
    }

    /// Its notices come as if the model had said them.
    fn chunk(&mut self, text: &str, is_thought: bool) -> Meaning {
        match text.split_once(": ").filter(|_| !is_thought) {
            Some(("Info", notice)) if notice.ends_with("Retrying...") => Meaning::Retry(notice.to_owned()),
            Some(("Info", _)) => Meaning::Nothing,
            Some(("Error", error)) => {
                Meaning::Failure(Failure::new(kind_of_status_in(error).unwrap_or(FailureKind::Api), error))
            }
            _ => Meaning::Words,
        }
    }

    fn is_preview(&self, _: &Update) -> bool {
        false
    }

    fn amend_end(&self, update: &Update, _: &str, end: &mut CallEnd) {
        if update.output.at(&["code"]).is("rejected") {
            end.status = ToolStatus::Denied;
        }
        update.output.at(&["contents"]).for_each_element(|part| {
            end.exit_code = end.exit_code.or(part.at(&["exitCode"]).count().and_then(|code| code.try_into().ok()));
        });
    }

    fn count(&mut self, usage: Json, _: Json, meter: &mut Meter) {
        match inclusive_usage(usage).and_then(|total| Some((total, total.since(self.reported)?))) {
            Some((total, used)) => {
                self.reported = total;
                meter.add(used);
            }
            None => meter.lose("copilot gave no figures for a turn"),
        }
    }
}
