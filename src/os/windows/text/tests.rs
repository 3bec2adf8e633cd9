//! What is written for Windows is read back by models of its parsers. The portable suite tries the real ones.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::command_line::{MAX_UNITS, Quoting, Refusal, for_batch, for_program};
use super::shim::{self, Shim};

const ARGUMENT: &str = r#"([ \t"\\%!^&|<>()=,;aé🙂\x0b\x1a]|\\\\"|%OS%|%1|%cd:~,%){0,8}"#;

/// As the C runtime splits what follows the program's name.
fn split(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<String>, false);
    let mut rest = line;
    while !rest.is_empty() {
        let backslashes = rest.len() - rest.trim_start_matches('\\').len();
        let mut taken = backslashes + 1;
        match rest[backslashes..].chars().next() {
            Some('"') => {
                let word = word.get_or_insert_default();
                word.push_str(&rest[..backslashes / 2]);
                if backslashes % 2 == 1 {
                    word.push('"');
                } else if quoted && rest[taken..].starts_with('"') {
                    word.push('"');
                    taken += 1;
                } else {
                    quoted = !quoted;
                }
            }
            Some(' ' | '\t') if !quoted && backslashes == 0 => words.extend(word.take()),
            next => {
                taken = if backslashes > 0 { backslashes } else { next.unwrap().len_utf8() };
                word.get_or_insert_default().push_str(&rest[..taken]);
            }
        }
        rest = &rest[taken..];
    }
    words.extend(word);
    words
}

/// What `cmd.exe` hands on, or `None` if it would act on any of it. Every variable that can be named is set.
fn through_cmd(line: &str) -> Option<String> {
    let (mut rest, mut expanded) = (line.split_once("/c \"")?.1.strip_suffix('"')?, String::new());
    while let Some((before, after)) = rest.split_once('%') {
        expanded.push_str(before);
        rest = match after.split_once('%') {
            Some(("cd:~,", rest)) => rest,
            None | Some(("", _)) => {
                expanded.push('%');
                after
            }
            Some(_) => return None,
        };
    }
    expanded.push_str(rest);
    let is_inert = expanded
        .split('"')
        .step_by(2)
        .all(|unquoted| !unquoted.contains([';', ',', '=', '&', '|', '<', '>', '^', '(', ')']));
    is_inert.then_some(expanded)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_arguments_reach_a_program_whole(args in prop::collection::vec(prop_oneof![ARGUMENT, "[\r\n a]{0,3}"], 0..6)) {
        let line = for_program(r"C:\a b\c", &args, Quoting::Text).unwrap();
        prop_assert_eq!(split(line.strip_prefix(r#""C:\a b\c""#).unwrap()), args);
    }

    #[test]
    fn any_arguments_pass_a_batch_file_whole(args in prop::collection::vec(ARGUMENT, 0..6)) {
        let handed_on = through_cmd(&for_batch(r"C:\a&%OS%\c.cmd", &args, Quoting::Text).unwrap()).unwrap();
        prop_assert_eq!(split(handed_on.strip_prefix(r#""C:\a&%OS%\c.cmd""#).unwrap()), args);
    }

    #[test]
    fn a_line_break_is_refused_for_a_batch_file(before in ARGUMENT, end in "[\r\n]", after in ARGUMENT) {
        prop_assert_eq!(for_batch("c.cmd", &["a", &(before + &end + &after)], Quoting::Text), Err(Refusal::LineBreak(1)));
    }

    #[test]
    fn a_shim_with_a_line_of_its_own_is_left_to_cmd(place in 0..17_usize, line in "(@?SET [A-Z]=1|call a|echo %\\*)") {
        let text = script_shim("");
        let mut lines: Vec<_> = text.lines().collect();
        lines.insert(place, &line);
        prop_assert!(shim::read(&lines.join("\r\n")).is_none());
    }
}

#[test]
fn the_model_of_cmd_acts_on_what_ordinary_quoting_leaves_open() {
    for arg in ["\" & echo & \"", "%OS%", "a|b"] {
        assert_eq!(through_cmd(&format!("/c \"{}\"", for_program("c.cmd", &[arg], Quoting::Text).unwrap())), None);
    }
}

#[test]
fn what_no_line_can_hold_is_refused() {
    let fill = |units: usize| for_program("a", &["🙂".repeat((units - 2) / 2)], Quoting::Text).err();
    assert_eq!([fill(MAX_UNITS), fill(MAX_UNITS + 2)], [None, Some(Refusal::TooLong)]);
    assert_eq!(for_batch("c.cmd", &["a".repeat(8191)], Quoting::Text), Err(Refusal::TooLong));
    assert_eq!(for_program("a\" b", &[""; 0], Quoting::Text), Err(Refusal::QuoteInName));
}

#[test]
fn verbatim_arguments_are_only_joined() {
    assert_eq!(for_program("cmd", &["/c", "\"a  b\""], Quoting::Verbatim).unwrap(), "cmd /c \"a  b\"");
}

const HEAD: &str =
    "@ECHO off\r\nGOTO start\r\n:find_dp0\r\nSET dp0=%~dp0\r\nEXIT /b\r\n:start\r\nSETLOCAL\r\nCALL :find_dp0\r\n";

fn script_shim(options: &str) -> String {
    let rest = format!(
        r#"
IF EXIST "%dp0%\node.exe" (
  SET "_prog=%dp0%\node.exe"
) ELSE (
  SET "_prog=node"
  SET PATHEXT=%PATHEXT:;.JS;=;%
)

endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%" {options} "%dp0%\..\a b\cli.js" %*
"#
    );
    HEAD.to_owned() + &rest.replace('\n', "\r\n")
}

#[test]
fn npms_shims_give_their_targets() {
    let script = |options| Some(Shim { target: r"..\a b\cli.js", node_options: Some(options) });
    assert_eq!(shim::read(&script_shim("")), script(vec![]));
    assert_eq!(shim::read(&script_shim("--no-warnings --title=a")), script(vec!["--no-warnings", "--title=a"]));
    assert_eq!(shim::read(&script_shim("%OPTIONS%")), None);
    assert_eq!(shim::read(&script_shim("").replace("node", "python")), None);

    let program = format!("{HEAD}\"%dp0%\\bin\\cli.exe\"   %*\r\n");
    assert!(program.len() < shim::MAX_BYTES);
    assert_eq!(shim::read(&program), Some(Shim { target: r"bin\cli.exe", node_options: None }));
}
