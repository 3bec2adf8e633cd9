//! What each of Codex's calls does, in the three spellings of `codex exec`, `app-server` and a rollout.

use super::item::{Item, exec_name};
use crate::events::{CallDetails, CallEnd, CallKind, ToolStatus, short_id};
use crate::json::{Json, shape};

const POWERSHELLS: [&str; 2] =
    [r"\program files\powershell\7\pwsh.exe", r"\windows\system32\windowspowershell\v1.0\powershell.exe"];

shape! {
    struct Change<'a> { path: Json<'a>, kind: Option<Move<'a>> }
    struct Move<'a> { move_path: Json<'a> }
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
    let mut paths: Vec<_> = changed_paths(item.changes).into_iter().flatten().chain(item.path.string()).collect();
    item.changes.for_each_entry(|path, change| {
        paths.push(path.into_owned());
        paths.extend(change.read::<Option<Move>>().and_then(|change| change.move_path.string()));
    });
    CallDetails { kind: kind_of(name), command: command_of(item.command), paths }
}

/// A rollout has the words, and the output has them joined.
pub fn command_of(command: Json) -> Option<String> {
    if let Some(line) = command.text() {
        return Some(without_shell(&line));
    }
    let mut words = Vec::new();
    command.for_each_element(|word| words.extend(word.string()));
    match words.as_mut_slice() {
        [] => None,
        [shell, flag, script] if is_wrapper(shell, flag) => Some(std::mem::take(script)),
        [shell, flags @ .., script] if is_windows_wrapper(shell, flags) => Some(std::mem::take(script)),
        words => shlex::try_join(words.iter().map(String::as_str)).ok(),
    }
}

/// Codex reports `/bin/bash -lc 'WHAT THE MODEL WROTE'`.
pub fn without_shell(line: &str) -> String {
    let script = || {
        let (shell, rest) = line.split_once(' ')?;
        let (_, quoted) = rest.split_once(' ').filter(|(flag, _)| is_wrapper(shell, flag))?;
        // Most scripts are in one pair of single quotes, and need no lexer.
        match quoted.strip_prefix('\'').and_then(|rest| rest.split_once('\'')) {
            Some((script, "")) => Some(script.to_owned()),
            _ => <[String; 1]>::try_from(shlex::split(quoted)?).ok().map(|[script]| script),
        }
    };
    let on_windows = || {
        let mut words = line.contains(".exe").then(|| shlex::split(line))??;
        let script = words.pop()?;
        words.split_first().is_some_and(|(shell, flags)| is_windows_wrapper(shell, flags)).then_some(script)
    };
    script().or_else(on_windows).unwrap_or_else(|| line.to_owned())
}

/// A program of the model's own choice with `-c` is no wrapper: a policy has to see its name.
fn is_wrapper(program: &str, flag: &str) -> bool {
    matches!(flag, "-lc" | "-c")
        && ["sh", "bash", "zsh"].iter().any(|shell| program.strip_suffix(shell).is_some_and(is_system_folder))
}

fn is_windows_wrapper(program: &str, flags: &[String]) -> bool {
    let program = program.to_ascii_lowercase();
    let path = program.strip_prefix("c:").unwrap_or_default();
    match flags.join(" ").as_str() {
        "-Command" | "-NoProfile -Command" => POWERSHELLS.contains(&path),
        "/c" => path == r"\windows\system32\cmd.exe",
        _ => false,
    }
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
    pub fn read(item: &Item) -> Option<Self> {
        let is_listed =
            |name: &&str| ["command_execution", "file_change", "dynamic_tool_call", "mcp_tool_call"].contains(name);
        let name = exec_name(item).filter(is_listed)?;
        let status = match item.status.text().as_deref() {
            Some("completed") => ToolStatus::Completed,
            Some("declined") => ToolStatus::Denied,
            _ => ToolStatus::Failed,
        };
        let end = CallEnd { status, exit_code: exit_code(item.exit_code), duration_ms: item.duration_ms() };
        Some(Self { id: short_id(item.id)?, name, details: of_item(name, item), end })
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
            for [shell, flag] in [["/bin/bash", "-lc"], [r"C:\Program Files\PowerShell\7\pwsh.exe", "-Command"]] {
                prop_assert_eq!(&without_shell(&shlex::try_join([shell, flag, &script]).unwrap()), &script);
            }
        }
    }

    #[test]
    fn another_program_is_not_taken_for_a_shell() {
        let planted = r"'C:\work\pwsh.exe' -Command 'npm test'";
        for line in [planted, "/work/bash -lc 'npm test'", "python -c 'npm test'", "bash -c 'npm test' more", "'open"] {
            assert_eq!(without_shell(line), line);
        }
    }
}
