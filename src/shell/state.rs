//! What carries over from one line to the next.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use super::flavor::Flavor;
use super::{Notice, exports};
use crate::os::{self, Environment};

/// Of every variable and function in the scripts.
const PRIVATE_PREFIX: &[u8] = b"_hr_";

/// Linux refuses to execute with a longer `NAME=value`, counting its NUL.
const MAX_ENTRY_BYTES: usize = 128 * 1024;

/// Half of what `exec` takes, which leaves the other half for arguments.
static MAX_ENVIRONMENT_BYTES: LazyLock<usize> = LazyLock::new(|| os::max_exec_bytes() / 2);

/// Every line parses them anew. nvm, the largest in common use, has about 150 KiB.
const MAX_DEFINITION_BYTES: usize = 4 * 1024 * 1024;

/// How bash passes on an exported function, and how Apple's does.
const FUNCTION_PREFIXES: [&[u8]; 2] = [b"BASH_FUNC_", b"__BASH_FUNC<"];

#[derive(Clone, Debug)]
pub struct State {
    pub(super) cwd: PathBuf,
    pub(super) env: Environment,
    /// Functions and aliases, as a script that the shell itself has printed. `None` before the first line.
    pub(super) definitions: Option<Arc<[u8]>>,
}

type Entry<'a> = (&'a [u8], &'a [u8]);

/// Whether the shell had jobs of its own, started with `&`. They are listed after the state.
pub(super) fn lists_jobs(report: &[u8]) -> bool {
    report.splitn(4, |byte| *byte == 0).nth(3).is_some_and(|jobs| !jobs.is_empty())
}

impl State {
    /// `PWD` lets the shell keep the name that a directory was entered by, links included. The scripts' own names
    /// are left out, since they are added for each line.
    pub fn new(cwd: PathBuf, mut env: Environment) -> Self {
        let is_private = |name: &&OsStr| name.as_encoded_bytes().starts_with(PRIVATE_PREFIX);
        let private: Vec<_> = env.iter().map(|(name, _)| name).filter(is_private).map(OsStr::to_owned).collect();
        for name in private {
            env.remove(name);
        }
        env.set("PWD", &cwd);
        Self { cwd, env, definitions: None }
    }

    pub(super) fn moved_to(self, cwd: PathBuf) -> Self {
        Self { definitions: self.definitions, ..Self::new(cwd, self.env) }
    }

    /// The state that a shell started with this one has reported: `pwd`, `export -p` and its definitions, each
    /// ended by a NUL.
    pub(super) fn after(&self, report: &[u8], flavor: Flavor) -> Option<(Self, Vec<Notice>)> {
        let mut parts = report.splitn(4, |byte| *byte == 0);
        let (pwd, listing, definitions, _complete) = (parts.next()?, parts.next()?, parts.next()?, parts.next()?);
        let cwd = Some(Path::new(os::os_str(pwd.strip_suffix(b"\n")?))).filter(|cwd| cwd.is_absolute())?;
        let reported = exports::parse(listing, flavor)?;

        let reported = reported.iter().map(|(name, value)| (name.as_slice(), value.as_slice()));
        let mut entries: Vec<Entry> = reported.filter(|(name, _)| is_up_to_the_line(name)).collect();
        // Bash lists an inherited function with the others. Its variable would bring it back after `unset -f`.
        let is_listed_function =
            |name: &[u8]| flavor.is_bash() && FUNCTION_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        entries.extend(self.entries().filter(|(name, _)| !is_up_to_the_line(name) && !is_listed_function(name)));
        let names = self.undo_oversized(&mut entries);

        let block = entries.iter().flat_map(|(name, value)| [*name, b"=", *value, b"\0"]).collect::<Vec<_>>().concat();
        let mut notices = Vec::from_iter((!names.is_empty()).then_some(Notice::VariablesTooLarge { names }));
        let definitions = if definitions.len() <= MAX_DEFINITION_BYTES {
            definitions.into()
        } else {
            notices.push(Notice::DefinitionsTooLarge { max_bytes: MAX_DEFINITION_BYTES });
            self.definitions.clone().unwrap_or_default()
        };
        let next = Self::new(cwd.to_owned(), Environment::from_block(block));
        Some((Self { definitions: Some(definitions), ..next }, notices))
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.env.iter().map(|(name, value)| (name.as_encoded_bytes(), value.as_encoded_bytes()))
    }

    /// Takes back the largest changes until the next shell can start, and gives their names.
    fn undo_oversized<'a>(&'a self, entries: &mut Vec<Entry<'a>>) -> Vec<String> {
        let mut total: usize = entries.iter().map(cost).sum();
        if total <= MAX_ENTRY_BYTES.min(*MAX_ENVIRONMENT_BYTES) {
            return Vec::new();
        }
        let earlier: HashMap<_, _> = self.entries().collect();
        let mut undone = Vec::new();
        entries.sort_by_key(|entry| Reverse(cost(entry)));
        entries.retain_mut(|entry| {
            let before = earlier.get(entry.0).map(|value| (entry.0, *value));
            let grew = cost(entry) > before.as_ref().map_or(0, cost);
            if !grew || (length(entry) <= MAX_ENTRY_BYTES && total <= *MAX_ENVIRONMENT_BYTES) {
                return true;
            }
            undone.push(String::from_utf8_lossy(entry.0).into_owned());
            total -= cost(entry) - before.as_ref().map_or(0, cost);
            before.map(|before| *entry = before).is_some()
        });
        undone
    }
}

/// A shell cannot list a name that is no identifier, and sets `_` and `SHLVL` anew at each start.
fn is_up_to_the_line(name: &[u8]) -> bool {
    let is_identifier = name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    is_identifier && name != b"_" && name != b"SHLVL" && !name.starts_with(PRIVATE_PREFIX)
}

fn length((name, value): &Entry) -> usize {
    name.len() + value.len() + b"=\0".len()
}

/// `exec` also counts the pointer to each entry.
fn cost(entry: &Entry) -> usize {
    length(entry) + size_of::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state() -> State {
        State::new("/old".into(), [("GONE", "1"), ("SHLVL", "1"), ("odd-name", "2")].into_iter().collect())
    }

    #[test]
    fn what_a_shell_cannot_speak_for_stays_as_it_was() {
        let (after, _) =
            state().after(b"/new\n\0export A='1'\nexport SHLVL='2'\nexport PWD='/lie'\n\0\0", Flavor::Posix).unwrap();
        let expected = [("A", "1"), ("SHLVL", "1"), ("odd-name", "2"), ("PWD", "/new")];
        assert_eq!((after.cwd, after.env), ("/new".into(), expected.into_iter().collect()));
    }

    #[test]
    fn a_report_that_was_cut_short_is_no_state() {
        let report = b"/new\n\0export A='1'\nexport B='2'\n\0f() { :; }\n\0";
        assert!(state().after(report, Flavor::Bash).is_some());
        assert!((0..report.len()).all(|end| state().after(&report[..end], Flavor::Bash).is_none()));
    }
}
