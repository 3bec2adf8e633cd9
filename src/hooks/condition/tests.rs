//! The tests in `__test__/hooks` compare rules with the real CLI. These hold for any input.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::{Folders, holds};

fn check(rule: &str, tool: &str, argument: &str) -> bool {
    holds(rule, tool, Some(argument), &Folders { cwd: "/p".into(), project: "/p".into(), home: "/h".into() })
}

const HARMLESS: &[&str] =
    &["ls", "echo 'a; b'", r#"echo "it's" \; é"#, "A=1 make 2>&1", "(cd x && ls) | wc", "cat <<< a", "echo a#b >f"];
const JOINTS: &[&str] = &[";", " && ", "||", " | ", "\n", " & ", " # it's\n", " <<'E'\n'\nE\n"];
const DISGUISES: &[&str] =
    &["@", "(@)", "A=$(@)", "echo \"a `@`\"", "if @; then :; fi", "sudo -u x nice -n 1 @", ">f @", "! A='b c' @"];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(2000) })]

    #[test]
    fn a_command_is_found_wherever_it_stands_and_only_if_it_is_there(
        others in prop::collection::vec((select(HARMLESS), select(JOINTS)), 0..5),
        disguise in select(DISGUISES),
    ) {
        let before: String = others.into_iter().flat_map(<[_; 2]>::from).collect();
        for (command, expected) in [("git push", true), ("git pull", false)] {
            let line = before.clone() + &disguise.replace('@', command);
            prop_assert_eq!(check("Bash(git push *)", "Bash", &line), expected, "{}", line);
        }
    }

    #[test]
    fn no_unknown_program_hides_a_command(
        program in "x[a-z]{0,6}|sudo|env|time|nice",
        options in "( --?[a-fh-m]{1,3}( [0-9]| =)?){0,4}",
        command in select(&["git push", "'git push'", "'ls; git push'", "$X push"][..]),
    ) {
        let line = format!("{program}{options} {command}");
        prop_assert!(check("Bash(git *)", "Bash", &line), "{}", line);
    }

    #[test]
    fn no_text_after_a_command_hides_it(text in r#"[a1é \n\\'"`$(){}<>&|;#=,*-]{0,24}"#) {
        let line = format!("git push\n{text}");
        prop_assert!(check("Bash(git push)", "Bash", &line));
    }

    #[test]
    fn a_rule_never_holds_for_another_tool_and_a_star_widens_it(text in r"[aé/.~*?\[\]()!]{1,8}", path in "[aé/.]{0,8}") {
        let rule = format!("Edit({text})");
        prop_assert!(!check(&rule, "Write", &path));
        if check(&rule, "Edit", &path) {
            prop_assert!(check("Edit(**)", "Edit", &path));
        }
    }
}

#[test]
fn a_line_that_is_too_deep_or_too_long_runs_the_hook() {
    assert!(!check("Bash(git *)", "Bash", "( ( ls ) )"));
    assert!(check("Bash(git *)", "Bash", &format!("{}ls{}", "( ".repeat(2000), " )".repeat(2000))));
    assert!(check("Bash(git *)", "Bash", &"ls ".repeat(4000)));
}

#[test]
fn many_stars_do_not_backtrack_over_a_long_path() {
    for (rule, folders) in
        [("Edit(*a*a*a*a*a*.ts)", "a".repeat(9000)), ("Edit(**/a/**/a/**/a/**/*.ts)", "a/".repeat(4500))]
    {
        assert!(!check(rule, "Edit", &format!("{folders}/x")));
        assert!(check(rule, "Edit", &format!("{folders}.ts/x")));
    }
}
