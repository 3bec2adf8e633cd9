//! What a call of each of Claude's tools would do.

use crate::agent::permission::{Action, ActionKind};
use crate::events::{CallDetails, CallKind};
use crate::json::{Json, fields_of, shape};

/// The tools that an isolated Claude gets. The others reach the network or other conversations, or run Git unconfined.
pub const ISOLATED_TOOLS: &str =
    "Agent,Bash,Edit,Glob,Grep,NotebookEdit,Read,Skill,TaskCreate,TaskGet,TaskList,TaskStop,TaskUpdate,Write";

shape! {
    struct Input<'a> {
        file_path: Json<'a>,
        notebook_path: Json<'a>,
        path: Json<'a>,
        command: Json<'a>,
        isolation: Json<'a>,
        unsandboxed = "dangerouslyDisableSandbox": Json<'a>,
    }
}

pub fn action(tool: &str, input_json: &str) -> Action {
    let (input, no_path) = (fields_of::<Input>(input_json), Json::default());
    let (kind, path) = match tool {
        "Read" => (ActionKind::Read, input.file_path),
        "Glob" | "Grep" => (ActionKind::Read, input.path),
        "Edit" | "Write" => (ActionKind::Edit, input.file_path),
        "NotebookEdit" => (ActionKind::Edit, input.notebook_path),
        "Bash" | "PowerShell" => (ActionKind::Execute, no_path),
        "AskUserQuestion" => (ActionKind::Question, no_path),
        // With `isolation` a subagent gets a new Git worktree. Without, its own calls are judged one by one.
        "Agent" | "Task" if !input.isolation.is_nullish() => return Action::default(),
        "Agent" | "ListAgents" | "ReportFindings" | "Skill" | "StructuredOutput" | "Task" | "TaskCreate"
        | "TaskGet" | "TaskList" | "TaskStop" | "TaskUpdate" | "TodoWrite" | "ToolSearch" => {
            (ActionKind::Read, no_path)
        }
        _ => return Action::default(),
    };
    let is_offered = ISOLATED_TOOLS.split(',').chain(["StructuredOutput", "Task"]).any(|offered| offered == tool);
    Action {
        kind,
        paths: path.string().into_iter().collect(),
        stays_confined: is_offered && (input.unsandboxed.is_nullish() || input.unsandboxed.bool() == Some(false)),
    }
}

pub fn kind_of(tool: &str) -> CallKind {
    match tool {
        "Read" => CallKind::Read,
        "Edit" | "MultiEdit" | "NotebookEdit" | "Write" => CallKind::Edit,
        "Bash" | "Monitor" | "PowerShell" => CallKind::Execute,
        "Glob" | "Grep" | "WebSearch" => CallKind::Search,
        "WebFetch" => CallKind::Fetch,
        "Agent" | "Task" => CallKind::Subagent,
        _ => CallKind::Other,
    }
}

pub fn details(tool: &str, input: Json) -> CallDetails {
    let kind = kind_of(tool);
    let input = || input.read::<Option<Input>>().unwrap_or_default();
    let path = match kind {
        CallKind::Execute => return CallDetails { command: input().command.string(), ..CallDetails::of_kind(kind) },
        CallKind::Edit if tool == "NotebookEdit" => input().notebook_path,
        CallKind::Read | CallKind::Edit => input().file_path,
        CallKind::Search => input().path,
        _ => Json::default(),
    };
    // The CLI trims a path before it uses it.
    CallDetails {
        paths: path.text().map(|path| path.trim().to_owned()).into_iter().collect(),
        ..CallDetails::of_kind(kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_sandbox_would_not_hold_is_told_apart() {
        assert!(action("Bash", r#"{"command":"true"}"#).stays_confined);
        assert!(!action("Bash", r#"{"dangerouslyDisableSandbox":"true"}"#).stays_confined);
        assert!(!action("Agent", r#"{"isolation":"worktree"}"#).stays_confined);
        for tool in ["ListAgents", "SandboxNetworkAccess", "WebFetch"] {
            assert!(!action(tool, "{}").stays_confined, "{tool}");
        }
    }
}
