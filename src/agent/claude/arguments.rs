//! `claude -p`, speaking stream-json in both directions.

use serde_json::json;

use super::actions::ISOLATED_TOOLS;
use super::enclosure;
use super::isolation::SETTINGS_FILE;
use crate::agent::adapter::Planning;
use crate::agent::arguments::{Arguments, join_values};
use crate::agent::error::AgentError;
use crate::agent::options::Access;
use crate::events::EventKind;

/// Where nobody can be asked, with `read` the model is not even offered the other tools.
const READ_TOOLS: &str = "Read,Glob,Grep,Agent,Skill";
const PLAN_TOOLS: &str = ",TaskCreate,TaskGet,TaskList,TaskUpdate";
const WEB_TOOLS: &str = ",WebFetch,WebSearch";

/// The CLI takes the next argument as the value of one of these, whatever it begins with.
const VALUE_FLAGS: &str = "--agent --agents --append-subagent-system-prompt --append-system-prompt \
    --append-system-prompt-file --autocompact --debug-file --effort --environment --fallback-model --json-schema \
    --max-budget-usd --max-turns --model --name --plugin-dir --plugin-url --remote-control-session-name-prefix \
    --session-id --setting-sources --settings --system-prompt --system-prompt-file --system-prompt-snapshot -n=--name";

/// `session_id` names a conversation that is not resumed.
pub fn build(run: &Planning, session_id: Option<&str>) -> Result<Vec<String>, AgentError> {
    let options = run.options;
    let mut line = Arguments::default();
    line.switch("the protocol", "-p");
    line.flag("the protocol", "--input-format", "stream-json");
    line.flag("the protocol", "--output-format", "stream-json");
    line.switch("the protocol", "--verbose");
    line.reserve("the protocol", &["--print"]);
    limit_access(&mut line, run);
    let streamed = [EventKind::TextDelta, EventKind::ReasoningDelta, EventKind::Usage];
    if run.may_want(&streamed) || options.budget.is_set() {
        line.word("--include-partial-messages");
    }
    for directory in &options.directories {
        // With a separate value, this flag would take the caller's arguments for further folders.
        line.word(&format!("--add-dir={}", directory.display()));
    }

    if let Some(model) = &options.model {
        line.flag("`model`", "--model", model);
    }
    if let Some(effort) = &options.effort {
        line.flag("`effort`", "--effort", effort);
    }
    if let Some(schema) = &options.output_schema {
        line.flag("`outputSchema`", "--json-schema", schema.get());
    }
    if let Some(id) = &options.resume {
        line.flag("`resume`", "--resume", id);
        line.reserve("`resume`", &["-r", "--continue", "-c"]);
    }
    if options.fork {
        line.switch("`fork`", "--fork-session");
    }
    if let Some(id) = session_id.filter(|_| options.resume.is_none() || options.fork) {
        line.flag("the session's id", "--session-id", id);
    }
    line.append(&join_values(&options.args, VALUE_FLAGS))?;
    Ok(line.into_words())
}

/// No permission mode enforces anything, because each obeys the user's allow rules. An ask rule outranks those, so
/// one that matches every tool brings each call to us.
fn limit_access(line: &mut Arguments, run: &Planning) {
    const PURPOSE: &str = "`access`";
    let (access, isolation) = (run.options.access, run.folders.isolation.as_ref());
    line.flag(PURPOSE, "--permission-prompt-tool", "stdio");
    line.flag(PURPOSE, "--permission-mode", if access == Access::Edit { "acceptEdits" } else { "default" });
    line.reserve(PURPOSE, &["--dangerously-skip-permissions", "--permission-prompts"]);
    if let Some(enclosure) = run.options.enclosure() {
        let tools = [ISOLATED_TOOLS, if enclosure.has_open_network { WEB_TOOLS } else { "" }].concat();
        return isolate(line, "`sandbox`", &enclosure::settings().to_string(), &tools);
    }
    let only_looks = access == Access::Read && !run.options.asks_caller;
    let read_tools = [READ_TOOLS, if run.may_want(&[EventKind::Plan]) { PLAN_TOOLS } else { "" }].concat();
    if let Some(isolation) = isolation {
        // Its settings have the same ask rule.
        let settings = isolation.home.secret(SETTINGS_FILE);
        return isolate(
            line,
            "`isolation`",
            &settings.to_string_lossy(),
            if only_looks { &read_tools } else { ISOLATED_TOOLS },
        );
    }
    if access == Access::Full {
        // The CLI does not ask about a skill's inline commands: it refuses those that no rule allows.
        return line.word(if cfg!(windows) { "--allowedTools=Bash,PowerShell" } else { "--allowedTools=Bash" });
    }
    if only_looks {
        line.flag(PURPOSE, "--tools", &read_tools);
    } else {
        // The CLI searches through Bash, and offers its search tools only when they are named.
        line.flag(PURPOSE, "--allowedTools", "Glob,Grep");
    }
    line.reserve(PURPOSE, &["--allowedTools", "--allowed-tools"]);
    // A sandbox that approves its own commands is not bound by the ask rule.
    let settings = json!({ "permissions": { "ask": ["*"] }, "sandbox": { "autoAllowBashIfSandboxed": false } });
    line.flag(PURPOSE, "--settings", &settings.to_string());
}

/// Keeps the CLI to its private settings, and refuses what would let it out.
fn isolate(line: &mut Arguments, purpose: &'static str, settings: &str, tools: &str) {
    line.flag(purpose, "--setting-sources", "");
    line.flag(purpose, "--settings", settings);
    line.flag(purpose, "--tools", tools);
    line.switch(purpose, "--strict-mcp-config");
    line.switch(purpose, "--no-chrome");
    line.reserve(purpose, &["--add-dir", "--allowedTools", "--allowed-tools", "--mcp-config", "--chrome", "--ide"]);
    line.reserve(purpose, &["--worktree", "-w", "--cloud", "--background", "--bg", "--remote-control"]);
}
