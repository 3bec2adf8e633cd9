//! Claude sends no plan. This folds the results of its task tools into one.

use std::path::Path;

use crate::agent::claude::conventions::CONVENTIONS;
use crate::agent::isolation::cli_home;
use crate::events::{PlanStep, StepStatus, Tally, clip, short_id};
use crate::json::{Json, fields_of, shape};
use crate::os::{self, Environment, Links};

/// One more than a plan lists, so that its warning comes.
const MAX_STEPS: usize = 1001;
const MAX_STEP_BYTES: usize = 4096;
const MAX_TASK_FILE_BYTES: usize = 1024 * 1024;

shape! {
    struct Task<'a> { id: Json<'a>, subject: Json<'a>, content: Json<'a>, status: Json<'a> }
    struct Outcome<'a> {
        task: Option<Task<'a>>,
        tasks: Json<'a>,
        todos = "newTodos": Json<'a>,
        success: Json<'a>,
        id = "taskId": Json<'a>,
        change = "statusChange": Option<Change<'a>>,
    }
    struct Change<'a> { to: Json<'a> }
    struct UserFrame<'a> { tool_use_result: Option<Outcome<'a>>, logged = "toolUseResult": Option<Outcome<'a>> }
}

#[derive(Debug, Default)]
pub struct Plan {
    steps: Vec<(String, PlanStep)>,
    /// The calls that have no result yet, each with the subject that it would set.
    open_calls: Vec<(String, Option<String>)>,
}

impl Plan {
    /// A resumed conversation goes on with its tasks, and names them only by their ids.
    pub fn load(&mut self, env: &Environment, workspace: &Path, session_id: &str) {
        let listing = workspace.join(cli_home(&CONVENTIONS, env)).join("tasks").join(session_id).read_dir();
        for entry in listing.into_iter().flatten().flatten().take(MAX_STEPS) {
            let bytes = os::read_regular(&entry.path(), Links::Refuse, MAX_TASK_FILE_BYTES).unwrap_or_default();
            self.add(&fields_of(&String::from_utf8_lossy(&bytes)));
        }
        self.steps.sort_by_key(|(id, _)| id.parse::<u64>().ok());
    }

    pub fn call(&mut self, id: &str, tool: &str, input: Json) {
        if matches!(tool, "TaskCreate" | "TaskUpdate" | "TaskList" | "TodoWrite") && self.open_calls.len() < MAX_STEPS {
            let subject = input.read::<Option<Task>>().and_then(|task| text_of(task.subject));
            self.open_calls.push((clip(id, MAX_STEP_BYTES).to_owned(), subject));
        }
    }

    /// `line` is the frame that holds the call's result.
    pub fn result(&mut self, id: &str, line: &str, tally: &mut Tally) {
        let Some(place) = self.open_calls.iter().position(|(open, _)| open == id) else { return };
        let (_, subject) = self.open_calls.swap_remove(place);
        let UserFrame { tool_use_result, logged } = fields_of(line);
        let (Some(outcome), before) = (tool_use_result.or(logged), self.steps.clone()) else { return };
        if let Some(list) = [outcome.tasks, outcome.todos].into_iter().find(|list| list.is_array()) {
            self.steps.clear();
            list.for_each_element(|task| self.add(&task.read::<Option<Task>>().unwrap_or_default()));
        } else if let Some(task) = &outcome.task {
            self.add(task);
        } else if outcome.success.bool() == Some(true) {
            let status = outcome.change.unwrap_or_default().to;
            self.steps.retain(|(id, _)| !(outcome.id.is(id) && status.is("deleted")));
            if let Some((_, step)) = self.steps.iter_mut().find(|(id, _)| outcome.id.is(id)) {
                step.text = subject.unwrap_or(std::mem::take(&mut step.text));
                step.status = status_of(status).unwrap_or(step.status);
            }
        }
        if self.steps != before {
            tally.plan(|add| self.steps.iter().for_each(|(_, step)| add(step.clone())));
        }
    }

    fn add(&mut self, task: &Task) {
        if let Some(text) =
            text_of(task.subject).or_else(|| text_of(task.content)).filter(|_| self.steps.len() < MAX_STEPS)
        {
            let status = status_of(task.status).unwrap_or(StepStatus::Pending);
            self.steps.push((short_id(task.id).unwrap_or_default(), PlanStep { text, status }));
        }
    }
}

fn text_of(text: Json) -> Option<String> {
    text.text().map(|text| clip(&text, MAX_STEP_BYTES).to_owned())
}

fn status_of(status: Json) -> Option<StepStatus> {
    Some(match &*status.text()? {
        "in_progress" => StepStatus::Active,
        "completed" => StepStatus::Done,
        _ => StepStatus::Pending,
    })
}
