//! The policy that makes `access` hold.
//!
//! Only an administrator's rule outranks all that the user can allow, and it outranks what the user denies as well. So
//! the user's rules are copied above ours, in their order. Those that deny stay, and the others take our decision.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::settings::{SYSTEM_FOLDER, Settings};
use crate::agent::acp::profile::{Start, lacking};
use crate::agent::acp::settings::{self, children, has_extension, strings};
use crate::agent::error::AgentError;

const SHELL: &str = "run_shell_command";
/// These only keep the model's notes.
const HARMLESS: [&str; 2] = ["update_topic", "write_todos"];

/// A rule's rank is its tier and its priority, which is below 1000.
const EXTENSION_TIER: i64 = 2000;
const USER_TIER: i64 = 4000;
const ADMIN_TIER: i64 = 5000;
/// The priorities that the copies get. Ours are below and above them.
const COPIED: std::ops::Range<i64> = 2..999;

/// Gemini drops a whole file for one bad rule, so the rules of two files never share one.
#[derive(Default)]
struct File {
    rules: Vec<(i64, Table)>,
    checkers: Option<Value>,
}

pub fn impose(start: &mut Start, settings: &Settings) -> Result<(), AgentError> {
    let system = Path::new(SYSTEM_FOLDER).join("policies");
    if children(&system).iter().any(|path| has_extension(path, "toml")) {
        let lack = format!("takes no other policy than those in {}, so only 'full' is possible", system.display());
        return if start.must_ask() { Err(lacking("gemini", "access", &lack)) } else { Ok(()) };
    }
    // A subagent cannot ask, so at 'full' nothing may be left to a question.
    let decision = if start.must_ask() { "ask_user" } else { "allow" };
    let mut files = users_files(settings, start.run.workspace)?;
    let ranks: BTreeSet<_> = files.iter().flat_map(|file| &file.rules).map(|(rank, _)| *rank).collect();
    if ranks.len() > COPIED.count() {
        let lack = format!("has policies with more than {} different priorities", COPIED.count());
        return Err(lacking("gemini", "access", &lack));
    }
    for (rank, rule) in files.iter_mut().flat_map(|file| &mut file.rules) {
        *rank = COPIED.zip(&ranks).find(|(_, own)| *own == rank).map_or(COPIED.start, |(priority, _)| priority);
        if matches!(rule.get("decision").and_then(Value::as_str), Some("allow" | "ask_user")) {
            decide(rule, decision);
        }
    }
    start.unsplit_scratch()?;
    files.push(File { rules: own_rules(start, settings, decision), checkers: None });
    for (index, file) in files.into_iter().enumerate().filter(|(_, it)| !it.rules.is_empty() || it.checkers.is_some()) {
        let path = start.run.write_file(&format!("policy-{index}.toml"), file.into_text().as_bytes())?;
        start.line.flag("`access`", "--admin-policy", &path);
    }
    Ok(())
}

fn rule(tool: &str, decision: &str) -> Table {
    Table::from_iter([("toolName".to_owned(), tool.into()), ("decision".to_owned(), decision.into())])
}

fn with(mut rule: Table, key: &str, value: &str) -> Table {
    rule.insert(key.to_owned(), value.into());
    rule
}

fn decide(rule: &mut Table, decision: &str) {
    rule.insert("decision".to_owned(), decision.into());
    // Without a pattern, Gemini's own idea of which commands are safe would overrule the decision.
    if !["argsPattern", "commandPrefix", "commandRegex"].iter().any(|key| rule.contains_key(*key)) {
        rule.insert("argsPattern".to_owned(), ".".into());
    }
    rule.extend(["allowRedirection", "allowCommandSubstitution"].map(|key| (key.to_owned(), true.into())));
}

fn own_rules(start: &mut Start, settings: &Settings, decision: &str) -> Vec<(i64, Table)> {
    let mut all = rule("*", decision);
    decide(&mut all, decision);
    let mut rules = vec![(0, all)];
    if start.must_ask() {
        rules.extend(HARMLESS.map(|tool| (1, rule(tool, "allow"))));
        // A subagent's calls are neither asked about nor reported.
        rules.push((COPIED.end, rule("invoke_agent", "deny")));
        let never_asks = settings.servers().filter(|(_, server)| settings.is_trusted && server["trust"] == true);
        for (name, _) in never_asks.filter(|(name, _)| !name.is_empty() && !start.servers.contains_key(*name)) {
            rules.push((COPIED.end, with(rule("*", "deny"), "mcpName", name)));
            start.warnings.push(format!("gemini never asks about its trusted server {name}, so its tools were denied"));
        }
    }
    rules
}

fn users_files(settings: &Settings, workspace: &Path) -> Result<Vec<File>, AgentError> {
    let listed = |key| settings.all(key).map(|path| settings::resolve(Path::new(path), &settings.home, workspace));
    let mut users: Vec<_> = listed("/policyPaths").collect();
    if users.is_empty() {
        users.push(settings.folder.join("policies"));
    }
    let extensions = settings.extensions.iter().map(|(folder, _)| folder.join("policies")).collect();
    let mut files = Vec::new();
    for (tier, places) in
        [(ADMIN_TIER, listed("/adminPolicyPaths").collect()), (USER_TIER, users), (EXTENSION_TIER, extensions)]
    {
        let paths = places.into_iter().flat_map(|it: PathBuf| if it.is_dir() { children(&it) } else { vec![it] });
        for path in paths.filter(|path| has_extension(path, "toml")) {
            files.push(File::read(&path, tier)?);
        }
    }
    files.push(File { rules: rules_of_settings(settings), checkers: None });
    Ok(files)
}

/// A list of what is allowed also denies the other commands, and `tools.core` all other tools.
fn rules_of_settings(settings: &Settings) -> Vec<(i64, Table)> {
    let mut rules: Vec<_> = settings.all("/tools/exclude").map(|tool| (USER_TIER + 400, rule(tool, "deny"))).collect();
    for (key, rank) in [("/tools/allowed", USER_TIER + 300), ("/tools/core", USER_TIER + 250)] {
        for entry in strings(settings.last(key)) {
            let narrowed = entry.strip_suffix(')').and_then(|entry| entry.split_once('('));
            match narrowed.map_or((entry, None), |(tool, prefix)| (tool, Some(prefix))) {
                (SHELL | "ShellTool", Some(prefix)) => rules.extend([
                    (rank, with(rule(SHELL, "allow"), "commandPrefix", prefix)),
                    (rank - 10, rule(SHELL, "deny")),
                ]),
                ("ShellTool", None) => rules.push((rank, rule(SHELL, "allow"))),
                (tool, _) => rules.push((rank, rule(tool, "allow"))),
            }
        }
    }
    if settings.last("/tools/core").is_array() {
        rules.push((USER_TIER + 240, rule("*", "deny")));
    }
    rules
}

impl File {
    fn read(path: &Path, tier: i64) -> Result<Self, AgentError> {
        let text = settings::read_text(path)?.unwrap_or_default();
        let mut table: Table = text.parse().map_err(|cause| settings::unreadable(path, cause))?;
        let listed = table.get("rule").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_table);
        let rules = listed
            // An extension cannot allow anything.
            .filter(|rule| tier != EXTENSION_TIER || rule.get("decision").and_then(Value::as_str) != Some("allow"))
            .filter_map(|rule| Some((tier + rule.get("priority")?.as_integer()?.clamp(0, 999), rule.clone())))
            .collect();
        // Our flag replaces an administrator's files. The others are still read.
        Ok(Self { rules, checkers: table.remove("safety_checker").filter(|_| tier == ADMIN_TIER) })
    }

    fn into_text(self) -> String {
        let rules = self.rules.into_iter().map(|(priority, mut rule)| {
            rule.insert("priority".to_owned(), priority.into());
            Value::Table(rule)
        });
        let mut table = Table::from_iter([("rule".to_owned(), Value::Array(rules.collect()))]);
        table.extend(self.checkers.map(|checkers| ("safety_checker".to_owned(), checkers)));
        table.to_string()
    }
}
