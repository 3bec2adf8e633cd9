//! Decides what a tool may do without asking. Every permission request of either CLI passes through [`Gate::rule`].

use std::path::{Component, Path, PathBuf};

use serde_json::value::RawValue;

use super::isolation::Boundary;
use super::options::Access;
use crate::events::json::{Json, fields_of, shape};

/// Claude's tools that change nothing outside the conversation. A subagent's own calls are judged one by one.
const LOOKING_TOOLS: [&str; 16] = [
    "Agent",
    "Glob",
    "Grep",
    "ListAgents",
    "Read",
    "ReportFindings",
    "Skill",
    "StructuredOutput",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskStop",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
];
const EDITING_TOOLS: [&str; 3] = ["Edit", "NotebookEdit", "Write"];

#[derive(Debug)]
pub struct Request {
    /// The CLI's own id for the request, as JSON.
    pub id: String,
    pub tool_call_id: String,
    pub tool_name: String,
    pub input: Option<Box<RawValue>>,
    pub concern: Concern,
}

/// Why the CLI asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// Only because we told it to ask about everything.
    None,
    OutsideWorkspace,
    /// A sensitive file, one of the user's ask rules, a way out of the sandbox, or a reason that we do not know.
    Other,
}

#[derive(Debug)]
pub enum Decision {
    Allow { updated_input: Option<Box<RawValue>> },
    Deny { message: String },
}

#[derive(Debug)]
pub struct Gate {
    pub access: Access,
    /// Without symbolic links.
    pub workspace: PathBuf,
    /// An isolated run's.
    pub boundary: Option<Boundary>,
}

shape! {
    struct Input<'a> { file_path: Json<'a>, notebook_path: Json<'a>, isolation: Json<'a> }
}

impl Gate {
    /// `None` if the request goes beyond `access`, and is the caller's to decide.
    pub fn rule(&self, request: &Request) -> Option<Decision> {
        let allowed = || self.is_within_access(request).then_some(Decision::Allow { updated_input: None });
        self.veto(&request.tool_name, request.input.as_deref()).or_else(allowed)
    }

    /// Isolation outranks the caller, also when the caller has changed the input.
    pub fn review(&self, request: &Request, decision: Decision) -> Decision {
        let Decision::Allow { updated_input } = &decision else { return decision };
        // The CLI takes an empty object to mean the original input.
        let input = updated_input.as_deref().filter(|input| input.get() != "{}").or(request.input.as_deref());
        self.veto(&request.tool_name, input).unwrap_or(decision)
    }

    fn veto(&self, tool: &str, input: Option<&RawValue>) -> Option<Decision> {
        let message = self.boundary.as_ref()?.refusal(tool, input.map_or("", RawValue::get))?;
        Some(Decision::Deny { message: message.to_owned() })
    }

    /// The answer to a request that goes beyond `access`, when there is nobody to ask.
    pub fn refusal(&self) -> Decision {
        let access = self.access.name();
        Decision::Deny { message: format!("Not permitted: this run has '{access}' access, and nobody can be asked.") }
    }

    fn is_within_access(&self, request: &Request) -> bool {
        let tool = request.tool_name.as_str();
        if self.access == Access::Full {
            // Allowing a question does not answer it.
            return tool != "AskUserQuestion";
        }
        let input: Input = fields_of(request.input.as_deref().map_or("", RawValue::get));
        if LOOKING_TOOLS.contains(&tool) {
            // A subagent with `isolation` gets a new Git worktree.
            return request.concern != Concern::Other && input.isolation.is_nullish();
        }
        let path = if tool == "NotebookEdit" { input.notebook_path } else { input.file_path };
        self.access == Access::Edit
            && EDITING_TOOLS.contains(&tool)
            && request.concern == Concern::None
            && path.text().is_some_and(|path| self.holds(Path::new(&*path)))
    }

    /// The CLI's own check also passes the further folders of the user's settings.
    fn holds(&self, path: &Path) -> bool {
        let path = self.workspace.join(path);
        let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok());
        !path.components().any(|part| part == Component::ParentDir)
            && existing.and_then(|path| path.canonicalize().ok()).is_some_and(|real| real.starts_with(&self.workspace))
    }
}
