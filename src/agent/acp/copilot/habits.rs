//! What Copilot's frames really mean.

use crate::agent::acp::frames::{Meter, Update, inclusive_usage};
use crate::agent::acp::habits::{Habits, Meaning, UNNAMED, kind_of_status_in};
use crate::events::{CallDetails, CallEnd, CallKind, Failure, FailureKind, ToolStatus, Usage, short_id};
use crate::json::Json;

/// Of the subagents that are followed at once.
const MAX_TASKS: usize = 256;

#[derive(Default)]
pub struct CopilotHabits {
    /// Its figures are the running total of the process.
    reported: Usage,
    /// The calls of the subagents that the main agent waits for, each with its agent's id once that is seen.
    tasks: Vec<(String, Option<String>)>,
    /// A request has been sent, and no call has come since.
    is_model_speaking: bool,
}

impl Habits for CopilotHabits {
    fn restart(&mut self) {
        self.reported = Usage::default();
    }

    fn notice(&mut self, update: &Update, _: &mut Meter) {
        self.is_model_speaking |= update.tag.is("usage_update");
        let Some(id) = short_id(update.call_id) else { return };
        self.is_model_speaking = false;
        if let Some(agent) = agent_id(update).filter(|agent| !self.tasks.iter().any(|it| it.1.as_ref() == Some(agent)))
        {
            // Nothing says which call has started it.
            if let Some(task) = self.tasks.iter_mut().find(|(_, agent)| agent.is_none()) {
                task.1 = Some(agent);
            }
        }
        if update.status.is("completed") || update.status.is("failed") {
            self.tasks.retain(|(task, _)| *task != id);
        } else if is_task(update) && !update.input.at(&["mode"]).is("background") && self.tasks.len() < MAX_TASKS {
            self.tasks.push((id, None));
        }
    }

    /// A subagent's calls are marked, but not its words.
    fn parent_id(&self, update: &Update) -> Option<String> {
        let task = if update.call_id.is_absent() {
            self.tasks.last()
        } else {
            agent_id(update).and_then(|agent| self.tasks.iter().find(|it| it.1.as_ref() == Some(&agent)))
        };
        task.map(|(id, _)| id.clone())
    }

    /// Its notices come as if the model had said them.
    fn chunk(&mut self, text: &str, is_thought: bool) -> Meaning {
        match text.split_once(": ").filter(|_| !is_thought) {
            Some(("Info", notice)) if notice.ends_with("Retrying...") => Meaning::Retry(notice.to_owned()),
            Some(("Info", notice)) if !self.is_model_speaking || notice == "Operation cancelled by user" => {
                Meaning::Nothing
            }
            Some(("Error", error)) => {
                Meaning::Failure(Failure::new(kind_of_status_in(error).unwrap_or(FailureKind::Api), error))
            }
            _ => Meaning::Words,
        }
    }

    /// No frame names a tool. Its own are told by their kind and input, and the title is the name of any other, unless
    /// the model has replaced it with a `description`.
    fn tool_name(&self, update: &Update) -> Option<String> {
        let has = |key| !update.input.at(&[key]).is_absent();
        let title = update.title.text().filter(|_| update.tag.is("tool_call"))?;
        let name = match &*update.kind.text().unwrap_or_default() {
            "execute" if has("command") => "bash",
            "edit" if has("file_text") => "create",
            "edit" if has("old_str") => "edit",
            "read" if has("pattern") && title.starts_with("Finding files") => "glob",
            "read" if has("pattern") && title.starts_with("Searching for") => "grep",
            "read" if has("path") => "view",
            "fetch" if has("url") => "web_fetch",
            _ if is_task(update) => "task",
            _ if has("description") || title.contains(char::is_whitespace) => UNNAMED,
            _ => &title,
        };
        Some(name.to_owned())
    }

    /// It may yet turn out to be one of the caller's functions.
    fn is_preview(&self, update: &Update) -> bool {
        update.kind.is("other") && self.tool_name(update).is_some_and(|name| name == UNNAMED)
    }

    fn amend_details(&self, name: &str, update: &Update, details: &mut CallDetails) {
        match name {
            "task" if is_task(update) => details.kind = CallKind::Subagent,
            "glob" | "grep" if details.kind == CallKind::Read => details.kind = CallKind::Search,
            _ => {}
        }
    }

    fn asks_only_to_leave(&self, call: &Update) -> bool {
        call.kind.is("read") && call.title.is("Access paths outside trusted directories")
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
        (self.tasks, self.is_model_speaking) = (Vec::new(), false);
        match inclusive_usage(usage).and_then(|total| Some((total, total.since(self.reported)?))) {
            Some((total, used)) => {
                self.reported = total;
                meter.add(used);
            }
            None => meter.lose("copilot gave no figures for a turn"),
        }
    }
}

fn is_task(update: &Update) -> bool {
    let has = |key| update.input.at(&[key]).is_string();
    update.tag.is("tool_call") && update.kind.is("other") && has("agent_type") && has("prompt")
}

fn agent_id(update: &Update) -> Option<String> {
    short_id(update.meta.at(&["github.com/copilot", "agentId"]))
}
