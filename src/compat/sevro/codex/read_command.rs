//! Recognizes the two commands whose output is known from their text alone: `cat` and `sed -n A,Bp` of one file.

use std::ops::RangeInclusive;

const MAX_WRAPPERS: usize = 2;

#[derive(Debug, PartialEq, Eq)]
pub struct ReadCommand<'a> {
    pub path: &'a str,
    /// Counted from 1.
    pub lines: RangeInclusive<usize>,
}

impl<'a> ReadCommand<'a> {
    pub fn parse(mut command: &'a str) -> Option<Self> {
        for _ in 0..MAX_WRAPPERS {
            command = wrapped(command).unwrap_or(command);
        }
        let (program, rest) = first_word(command)?;
        let (lines, path) = match (program.strip_prefix("/bin/").unwrap_or(program), first_word(rest)) {
            ("cat", Some(("--", path))) => (1..=usize::MAX, path),
            ("cat", _) => (1..=usize::MAX, rest),
            ("sed", Some(("-n", rest))) => {
                let (script, path) = first_word(rest)?;
                (line_range(unquoted(script).unwrap_or(script))?, path)
            }
            _ => return None,
        };
        Some(Self { path: single_word(path)?, lines })
    }
}

/// The payload of `/bin/bash -lc '…'` and its like. Nothing is unescaped.
fn wrapped(command: &str) -> Option<&str> {
    let (program, rest) = first_word(command)?;
    let (flag, payload) = first_word(rest)?;
    let is_shell = matches!(program.strip_prefix("/usr").unwrap_or(program), "/bin/sh" | "/bin/bash" | "/bin/zsh");
    match flag {
        "-c" if is_shell || program == "lean-ctx" => unquoted(payload),
        "-lc" if is_shell => unquoted(payload),
        _ => None,
    }
}

/// A line break would start another command, so only spaces and tabs separate words.
fn first_word(text: &str) -> Option<(&str, &str)> {
    let (word, rest) = text.trim_ascii().split_once([' ', '\t'])?;
    Some((word, rest.trim_start_matches([' ', '\t'])))
}

fn unquoted(text: &str) -> Option<&str> {
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

fn single_word(text: &str) -> Option<&str> {
    match unquoted(text) {
        Some(inner) => (!inner.contains(&text[..1])).then_some(inner),
        None => (!text.contains(|c: char| c.is_whitespace() || "'\"`$;&<>|".contains(c))).then_some(text),
    }
}

fn line_range(script: &str) -> Option<RangeInclusive<usize>> {
    let number = |digits: &str| digits.parse().ok().filter(|_| !digits.starts_with('+'));
    let (first, last) = script.strip_suffix('p')?.split_once(',')?;
    Some(number(first)?..=number(last)?).filter(|lines| *lines.start() >= 1 && !lines.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_reads_are_recognized_through_two_wrappers() {
        for (command, path, lines) in [
            ("cat a/SKILL.md", "a/SKILL.md", 1..=usize::MAX),
            ("/usr/bin/bash -c '/bin/cat -- \"a b/SKILL.md\"'", "a b/SKILL.md", 1..=usize::MAX),
            ("/bin/zsh -lc \"lean-ctx -c 'sed -n 2,9p x'\"", "x", 2..=9),
            ("/bin/sh -c \"sed -n '1,1p' x\"", "x", 1..=1),
        ] {
            assert_eq!(ReadCommand::parse(command), Some(ReadCommand { path, lines }), "{command}");
        }
    }

    #[test]
    fn anything_that_could_print_something_else_is_not() {
        for command in [
            "cat a b",
            "cat 'a' 'b'",
            "cat a|head",
            "cat $X",
            "cat \na",
            "echo cat a",
            "sed -n 0,2p a",
            "sed -n 3,2p a",
            "sed -n 1,+2p a",
            "bash -c 'cat a'",
            "/bin/sh -c '/bin/sh -c '/bin/sh -c 'cat a'''",
        ] {
            assert_eq!(ReadCommand::parse(command), None, "{command}");
        }
    }
}
