//! The command lines of both CLIs. No prompt is ever part of one.

pub mod claude;
pub mod codex;
mod isolation;

use super::error::AgentError;

/// A command line that remembers what it has set, so that the caller's `args` cannot undo it.
#[derive(Debug, Default)]
pub struct Arguments {
    words: Vec<String>,
    flags: Vec<Claim>,
    config_keys: Vec<Claim>,
}

#[derive(Debug)]
struct Claim {
    name: String,
    /// What to tell the caller that it is for.
    purpose: &'static str,
}

impl Arguments {
    pub fn word(&mut self, word: &str) {
        self.words.push(word.to_owned());
    }

    pub fn switch(&mut self, purpose: &'static str, flag: &str) {
        self.reserve(purpose, &[flag]);
        self.word(flag);
    }

    /// A value that starts with a dash is joined to its flag, or the CLI would read it as another flag.
    pub fn flag(&mut self, purpose: &'static str, flag: &str, value: &str) {
        self.reserve(purpose, &[flag]);
        if value.starts_with('-') {
            self.words.push(format!("{flag}={value}"));
        } else {
            self.words.extend([flag.to_owned(), value.to_owned()]);
        }
    }

    /// One of Codex's `-c` settings.
    pub fn config(&mut self, purpose: &'static str, key: &str, value: impl Into<toml::Value>) {
        self.reserve_keys(purpose, &[key]);
        self.words.extend(["-c".to_owned(), format!("{key}={}", value.into())]);
    }

    /// Refuses other spellings of a flag, and flags that would overrule it.
    pub fn reserve(&mut self, purpose: &'static str, flags: &[&str]) {
        self.flags.extend(flags.iter().map(|&name| Claim { name: name.to_owned(), purpose }));
    }

    pub fn reserve_keys(&mut self, purpose: &'static str, keys: &[&str]) {
        self.config_keys.extend(keys.iter().map(|&name| Claim { name: name.to_owned(), purpose }));
    }

    /// Appends the caller's own arguments.
    pub fn append(&mut self, args: &[String]) -> Result<(), AgentError> {
        let mut previous = "";
        for arg in args {
            let repeated_key = || {
                let key = config_key(previous, arg)?;
                self.config_keys.iter().find(|claim| overlaps(&key, &claim.name))
            };
            if let Some(claim) = self.flags.iter().find(|claim| spells(arg, &claim.name)).or_else(repeated_key) {
                return Err(AgentError::RepeatedArgument { name: claim.name.clone(), purpose: claim.purpose });
            }
            previous = arg;
        }
        self.words.extend_from_slice(args);
        Ok(())
    }

    pub fn into_words(self) -> Vec<String> {
        self.words
    }
}

/// `--flag`, `--flag=value`, `-f` or `-fvalue`.
fn spells(arg: &str, flag: &str) -> bool {
    let is_short = !flag.starts_with("--");
    arg.strip_prefix(flag).is_some_and(|rest| rest.is_empty() || rest.starts_with('=') || is_short)
}

/// The key that `arg` sets, in any of the spellings of Codex's `-c key=value`.
fn config_key(previous: &str, arg: &str) -> Option<String> {
    let setting = match previous {
        "-c" | "--config" => arg,
        _ => ["--config=", "-c=", "-c"].iter().find_map(|prefix| arg.strip_prefix(prefix))?,
    };
    Some(setting.split_once('=')?.0.replace([' ', '\t', '"', '\''], ""))
}

/// Setting a table replaces every key inside it.
fn overlaps(one: &str, other: &str) -> bool {
    one.split('.').zip(other.split('.')).all(|(left, right)| left == right)
}
