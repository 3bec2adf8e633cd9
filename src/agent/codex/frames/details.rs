//! What each of Codex's calls does, in the three spellings of `codex exec`, `app-server` and a rollout.

use super::item::Item;
use crate::events::{CallDetails, CallEnd, CallKind, ToolStatus, short_id};
use crate::json::{Json, shape};

shape! {
    struct Change<'a> { path: Json<'a>, kind: Option<Move<'a>> }
    struct Move<'a> { move_path: Json<'a> }
    struct Logged<'a> {
        id: Json<'a>,
        kind = "type": Json<'a>,
        command: Json<'a>,
        changes: Json<'a>,
        status: Json<'a>,
        exit_code: Json<'a>,
        duration: Option<Duration<'a>>,
    }
    struct Duration<'a> { secs: Json<'a>, nanos: Json<'a> }
}

pub fn kind_of(name: &str) -> CallKind {
    match name {
        "command_execution" => CallKind::Execute,
        "file_change" => CallKind::Edit,
        "image_view" => CallKind::Read,
        "web_search" => CallKind::Search,
        "collab_tool_call" => CallKind::Subagent,
        _ => CallKind::Other,
    }
}

pub fn of_item(name: &str, item: &Item) -> CallDetails {
    let paths = changed_paths(item.changes).into_iter().flatten().chain(item.path.string()).collect();
    CallDetails { kind: kind_of(name), command: item.command.text().map(|line| without_shell(&line)), paths }
}

/// Codex reports `/bin/bash -lc 'WHAT THE MODEL WROTE'`.
pub fn without_shell(line: &str) -> String {
    shlex::split(line).and_then(script_of).unwrap_or_else(|| line.to_owned())
}

fn script_of(mut words: Vec<String>) -> Option<String> {
    let script = words.pop()?;
    // A program of the model's own choice with `-c` is no wrapper: a policy has to see its name.
    let is_shell =
        |path: &str| ["sh", "bash", "zsh"].iter().any(|shell| path.strip_suffix(shell).is_some_and(is_system_folder));
    matches!(words.as_slice(), [shell, flag] if is_shell(shell) && (flag == "-lc" || flag == "-c")).then_some(script)
}

fn is_system_folder(folder: &str) -> bool {
    ["", "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/", "/run/current-system/sw/bin/"].contains(&folder)
}

/// With `None` for each that is not known.
pub fn changed_paths(changes: Json) -> Vec<Option<String>> {
    let mut paths = Vec::new();
    changes.for_each_element(|change| {
        let Change { path, kind } = change.read::<Option<Change>>().unwrap_or_default();
        paths.push(path.string());
        paths.extend(kind.map(|kind| kind.move_path).filter(|to| !to.is_nullish()).map(Json::string));
    });
    paths
}

#[allow(clippy::cast_possible_truncation, reason = "it saturates, and no system has such exit codes")]
pub fn exit_code(code: Json) -> Option<i32> {
    code.number().map(|code| code as i32)
}

/// A finished call in a rollout.
pub struct LoggedCall {
    pub id: String,
    pub name: &'static str,
    pub details: CallDetails,
    pub end: CallEnd,
}

impl LoggedCall {
    pub fn read(item: Json) -> Option<Self> {
        let item = item.read::<Option<Logged>>()?;
        let name = match &*item.kind.text()? {
            "CommandExecution" => "command_execution",
            "FileChange" => "file_change",
            "DynamicToolCall" => "dynamic_tool_call",
            "McpToolCall" => "mcp_tool_call",
            _ => return None,
        };
        let (mut words, mut paths) = (Vec::new(), Vec::new());
        item.command.for_each_element(|word| words.extend(word.string()));
        item.changes.for_each_entry(|path, _| paths.push(path.into_owned()));
        let whole = shlex::try_join(words.iter().map(String::as_str)).ok().filter(|line| !line.is_empty());
        let status = match item.status.text().as_deref() {
            Some("completed") => ToolStatus::Completed,
            Some("declined") => ToolStatus::Denied,
            _ => ToolStatus::Failed,
        };
        let duration_ms = item
            .duration
            .and_then(|it| Some(it.secs.count()?.saturating_mul(1000).saturating_add(it.nanos.count()? / 1_000_000)));
        Some(Self {
            id: short_id(item.id)?,
            name,
            details: CallDetails { kind: kind_of(name), command: script_of(words).or(whole), paths },
            end: CallEnd { status, exit_code: exit_code(item.exit_code), duration_ms },
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_script_comes_out_of_its_wrapper_as_it_went_in(script in "[a-c \n'\"$\\\\#!é]{0,20}") {
            prop_assert_eq!(without_shell(&shlex::try_join(["/bin/bash", "-lc", &script]).unwrap()), script);
        }
    }

    #[test]
    fn another_program_is_not_taken_for_a_shell() {
        for line in ["/work/bash -lc 'npm test'", "python -c 'npm test'", "bash -c 'npm test' more", "'open"] {
            assert_eq!(without_shell(line), line);
        }
    }
}
