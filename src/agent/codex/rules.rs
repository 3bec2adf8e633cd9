//! Finds the one way in which a user's settings can outrank `access`: Codex's rules, in a session.
//!
//! A command that a rule allows runs outside the sandbox. `codex exec` can be told to ignore rules; `app-server` cannot.

use std::fs;
use std::path::{Path, PathBuf};

use crate::os::{self, Links};

const MAX_FILES: usize = 100;
const MAX_FILE_BYTES: usize = 1024 * 1024;

/// A warning that names the first file with a rule that allows something.
pub fn warning(home: PathBuf, workspace: &Path) -> Option<String> {
    let file = first_allowing([home].into_iter().chain(workspace.ancestors().map(|folder| folder.join(".codex"))))?;
    Some(format!("commands that {} allows run outside the sandbox, whatever `access` is", file.display()))
}

/// Looks in the `rules` of each folder.
pub fn first_allowing(homes: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let folders = homes.into_iter().flat_map(|home| fs::read_dir(home.join("rules")));
    let mut files = folders.flatten().flatten().take(MAX_FILES).map(|entry| entry.path());
    files.find(|path| path.extension().is_some_and(|it| it == "rules") && allows_any(path))
}

/// What cannot be read to its end may allow anything.
fn allows_any(path: &Path) -> bool {
    let text =
        os::read_regular(path, Links::Follow, MAX_FILE_BYTES).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    text.is_ok_and(|text| text.len() >= MAX_FILE_BYTES || has_allowing_rule(&text))
}

/// A rule allows unless it plainly says otherwise: its decision may also be absent, or computed.
fn has_allowing_rule(text: &str) -> bool {
    let restricts = |rule: &[&str]| {
        let is_restriction = |value: &str| {
            matches!(value.trim_matches(['"', '\'']), "forbidden" | "prompt") && !value.starts_with(char::is_alphabetic)
        };
        rule.windows(4).any(|words| matches!(words, ["decision", "=", value, "," | ")"] if is_restriction(value)))
    };
    !tokens(text).split(|token| *token == "prefix_rule").skip(1).all(restricts)
}

/// Names, quoted strings and single signs, without comments and spaces.
fn tokens(mut text: &str) -> Vec<&str> {
    let (mut tokens, is_name) = (Vec::new(), |c: char| c.is_alphanumeric() || c == '_');
    while let Some(first) = text.chars().next() {
        let mut escaped = false;
        let ends_string = |c: char| {
            !std::mem::replace(&mut escaped, false) && {
                escaped = c == '\\';
                c == first
            }
        };
        let length = match first {
            '#' => text.find('\n'),
            '"' | '\'' => text[1..].find(ends_string).map(|end| end + 2),
            _ if is_name(first) => text.find(|c| !is_name(c)),
            _ => Some(first.len_utf8()),
        };
        let token;
        (token, text) = text.split_at(length.unwrap_or(text.len()));
        tokens.extend((first != '#' && !first.is_whitespace()).then_some(token));
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_decision_restricts() {
        for allowing in [
            r#"prefix_rule(pattern=["a"])"#,
            r#"prefix_rule(pattern=["a"], decision="allow")  # was decision="prompt","#,
            r#"prefix_rule(pattern=["prompt", 'decision="prompt",', "\"é"])"#,
            r#"prefix_rule(pattern=["a"], decision=prompt)"#,
            r#"prefix_rule(pattern=["a"], decision="prompt" if False else "allow")"#,
            r##"prefix_rule(pattern=["#"], decision="forbidden"); prefix_rule(pattern=["b"])"##,
        ] {
            assert!(has_allowing_rule(allowing), "{allowing}");
        }
        assert!(!has_allowing_rule(
            "# prefix_rule(pattern=['a'])\nprefix_rule(\n  pattern = ['#'],\n  decision = 'prompt',\n)"
        ));
    }
}
