//! Finds the permission requests that would pierce the sandbox if they were granted.
//!
//! Claude's file tools run in the CLI itself, and Codex runs what is approved without its sandbox.

use std::path::{Component, Path, PathBuf};

use super::boundary::Boundary;
use crate::events::json::{Json, List, fields_of, shape};

/// The tools that an isolated Claude gets. The others reach the network or other conversations, or run Git unconfined.
pub const CLAUDE_TOOLS: &str =
    "Agent,Bash,Edit,Glob,Grep,NotebookEdit,Read,Skill,TaskCreate,TaskGet,TaskList,TaskStop,TaskUpdate,Write";

/// What lies in these is run or obeyed by Git or a CLI, outside the sandbox.
const TRUSTED_NAMES: [&str; 4] = [".git", ".claude", ".codex", ".mcp.json"];

const LEAVES_SANDBOX: &str = "Not permitted: this run is isolated, and that would reach outside its sandbox.";
const WRITES_OUTSIDE: &str =
    "Not permitted: this run is isolated, and may change only ordinary files of its workspace.";
const READS_HIDDEN: &str = "Not permitted: this run is isolated, and may not read that path.";

shape! {
    struct Input<'a> {
        file_path: Json<'a>,
        notebook_path: Json<'a>,
        path: Json<'a>,
        isolation: Json<'a>,
        unsandboxed = "dangerouslyDisableSandbox": Json<'a>,
        grant_root = "grantRoot": Json<'a>,
        changes: List<'a, Option<Change<'a>>>,
    }
    struct Change<'a> { path: Json<'a>, kind: Option<Kind<'a>> }
    struct Kind<'a> { move_path: Json<'a> }
}

impl Boundary {
    /// Why a call may not run, whoever allows it. A tool that is not known here may not.
    pub fn refusal(&self, tool: &str, input_json: &str) -> Option<&'static str> {
        let input: Input = fields_of(input_json);
        let (permitted, refusal) = match tool {
            "Bash" => (input.unsandboxed.is_nullish() || input.unsandboxed.bool() == Some(false), LEAVES_SANDBOX),
            "Agent" | "Task" => (input.isolation.is_nullish(), LEAVES_SANDBOX),
            "Read" => (self.may_read(input.file_path), READS_HIDDEN),
            "Glob" | "Grep" => (self.may_read(input.path), READS_HIDDEN),
            "Edit" | "Write" => (self.may_write(input.file_path), WRITES_OUTSIDE),
            "NotebookEdit" => (self.may_write(input.notebook_path), WRITES_OUTSIDE),
            "file_change" => (self.may_patch(&input), WRITES_OUTSIDE),
            _ => (tool == "StructuredOutput" || CLAUDE_TOOLS.split(',').any(|known| known == tool), LEAVES_SANDBOX),
        };
        (!permitted).then_some(refusal)
    }

    /// The deny rules have judged the model's own input. This is for one that `onPermission` put in its place.
    fn may_read(&self, path: Json) -> bool {
        let real = path.text().and_then(|path| self.workspace.join(path.trim()).canonicalize().ok());
        !real.is_some_and(|real| self.is_hidden(&real))
    }

    fn may_patch(&self, input: &Input) -> bool {
        let (mut any, mut all) = (false, input.grant_root.is_nullish());
        input.changes.for_each(|change| {
            any = true;
            all &= change.as_ref().is_some_and(|change| {
                let moved_to = change.kind.as_ref().map(|kind| kind.move_path).filter(|path| !path.is_nullish());
                self.may_write(change.path) && moved_to.is_none_or(|path| self.may_write(path))
            });
        });
        any && all
    }

    fn may_write(&self, path: Json) -> bool {
        let Some(real) = path.text().and_then(|path| destination(&path)) else { return false };
        let Ok(inside) = real.strip_prefix(&self.workspace) else { return false };
        let is_trusted = inside.iter().any(|part| TRUSTED_NAMES.iter().any(|name| part.eq_ignore_ascii_case(name)));
        !is_trusted && !self.is_hidden(&real) && !self.read_only().iter().any(|path| real.starts_with(path))
    }
}

/// Where a write to `text` would land. `None` if a CLI could read the text otherwise, or a link in it dangles.
fn destination(text: &str) -> Option<PathBuf> {
    let path = Path::new(text);
    let padded = text.ends_with(|c: char| c.is_whitespace() || c == '\u{feff}');
    if padded || !path.is_absolute() || path.components().any(|part| part == Component::ParentDir) {
        return None;
    }
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use serde_json::json;

    use super::*;
    use crate::events::Agent;

    #[test]
    fn only_calls_that_stay_inside_pass() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        fs::create_dir_all(at("work/key")).unwrap();
        fs::write(at("work/claude"), "").unwrap();
        symlink(root.path(), at("work/out")).unwrap();
        symlink(at("absent"), at("work/dangling")).unwrap();
        let mut boundary = Boundary::new(Agent::Claude, &at("work"), &at("work/claude")).unwrap();
        boundary.hide("a path", &at("work/key")).unwrap();
        let passes = |tool: &str, input: serde_json::Value| boundary.refusal(tool, &input.to_string()).is_none();
        let patch =
            |path: &str, to: &str| json!({ "changes": [{ "path": at(path), "kind": { "move_path": at(to) } }] });

        assert!(passes("Write", json!({ "file_path": at("work/new/file") })));
        assert!(passes("file_change", patch("work/a", "work/b")));
        let outside = ["x", "work2/x", "work/new/../../x", "work/out/x", "work/dangling", "work/dangling "];
        for path in outside.into_iter().chain(["work/key/x", "work/.git/config", "work/claude"]) {
            assert!(!passes("Write", json!({ "file_path": at(path) })), "{path}");
            assert!(!passes("file_change", patch("work/a", path)), "{path}");
        }
        assert!(!passes("Write", json!({ "file_path": "~/x" })));
        assert!(!passes("file_change", json!({})));
        assert!(!passes("Grep", json!({ "path": "out/work/key" })));
        assert!(passes("Bash", json!({ "command": "true" })));
        assert!(!passes("Bash", json!({ "dangerouslyDisableSandbox": "true" })));
        for tool in ["command_execution", "SandboxNetworkAccess", "WebFetch"] {
            assert!(!passes(tool, json!({})), "{tool}");
        }
    }
}
