//! Claude's subagents and background commands. While one is outstanding, a result is not the end of the run.

use crate::events::ToolStatus;
use crate::events::{MAX_NAME_BYTES, Tally, clip};
use crate::json::{Json, shape};

/// Beyond this many tasks at once, the oldest is forgotten.
const MAX_TASKS: usize = 256;

shape! {
    pub struct TaskFrame<'a> {
        task_id: Json<'a>,
        tool_use_id: Json<'a>,
        is_backgrounded: Json<'a>,
        status: Json<'a>,
        tasks: Json<'a>,
        /// A watcher of the CLI's own, which never ends and which nobody waits for.
        ambient: Json<'a>,
    }
}

#[derive(Debug, Default)]
pub struct Tasks {
    known: Vec<Task>,
    /// A task has ended, and no turn has begun since.
    unreported: bool,
    /// The CLI's own word on whether it has work left, which it gives only when asked to.
    busy: bool,
}

#[derive(Debug)]
struct Task {
    id: String,
    tool_call_id: Option<String>,
    in_background: bool,
}

impl Tasks {
    pub fn in_background(&self) -> usize {
        self.known.iter().filter(|task| task.in_background).count()
    }

    pub fn turn_may_follow(&self) -> bool {
        self.unreported || self.busy
    }

    /// Whether the latest result was an interim one.
    pub fn call_for_a_turn(&self) -> bool {
        self.unreported || self.in_background() > 0
    }

    pub fn turn_began(&mut self) {
        self.unreported = false;
    }

    pub fn set_busy(&mut self, busy: bool) {
        self.busy = busy;
        self.unreported &= busy;
    }

    pub fn start(&mut self, frame: &TaskFrame) {
        let task = self.find_or_add(frame.task_id);
        task.tool_call_id = short(frame.tool_use_id);
        task.in_background = frame.is_backgrounded.bool() != Some(false) && frame.ambient.bool() != Some(true);
    }

    /// The call that started a background task succeeded at once. How the task ended is its true status.
    pub fn end(&mut self, frame: &TaskFrame, tally: &mut Tally) {
        let id = short(frame.task_id).unwrap_or_default();
        let Some(index) = self.known.iter().position(|task| task.id == id) else { return };
        let status = match frame.status.text().as_deref() {
            Some("failed") => ToolStatus::Failed,
            Some("stopped" | "killed") => ToolStatus::Unfinished,
            _ => ToolStatus::Completed,
        };
        let task = self.known.remove(index);
        self.unreported |= task.in_background;
        if let Some(call) = task.tool_call_id {
            tally.tool_calls.revise(&call, status);
        }
    }

    /// The CLI's own list of what is in the background overrules what we inferred.
    pub fn replace_background(&mut self, frame: &TaskFrame) {
        let before = self.in_background();
        for task in &mut self.known {
            task.in_background = false;
        }
        frame.tasks.for_each_element(|task| {
            let task = task.read::<Option<TaskFrame>>().unwrap_or_default();
            self.find_or_add(task.task_id).in_background = task.ambient.bool() != Some(true);
        });
        self.unreported |= self.in_background() < before;
    }

    pub fn mark_unfinished(&self, tally: &mut Tally) {
        for task in self.known.iter().filter(|task| task.in_background) {
            if let Some(call) = &task.tool_call_id {
                tally.tool_calls.revise(call, ToolStatus::Unfinished);
            }
            tally.warn(&format!("background task {} had not finished", task.id));
        }
    }

    fn find_or_add(&mut self, id: Json) -> &mut Task {
        let id = short(id).unwrap_or_default();
        let index = self.known.iter().position(|task| task.id == id).unwrap_or_else(|| {
            if self.known.len() == MAX_TASKS {
                self.known.remove(0);
            }
            self.known.push(Task { id, tool_call_id: None, in_background: false });
            self.known.len() - 1
        });
        &mut self.known[index]
    }
}

fn short(id: Json) -> Option<String> {
    id.text().map(|id| clip(&id, MAX_NAME_BYTES).to_owned())
}
