//! The settings that Codex is given with `-c`, which the caller's `args` must not undo.

use crate::agent::arguments::Arguments;
use crate::agent::error::AgentError;

/// The keys that have been claimed, each with what to tell the caller that it is for.
#[derive(Default)]
pub struct Overrides(Vec<(&'static str, &'static str)>);

impl Overrides {
    pub fn set(
        &mut self,
        line: &mut Arguments,
        purpose: &'static str,
        key: &'static str,
        value: impl Into<toml::Value>,
    ) {
        self.reserve(purpose, &[key]);
        line.word("-c");
        line.word(&format!("{key}={}", value.into()));
    }

    pub fn reserve(&mut self, purpose: &'static str, keys: &[&'static str]) {
        self.0.extend(keys.iter().map(|&key| (key, purpose)));
    }

    pub fn check(&self, args: &[String]) -> Result<(), AgentError> {
        let previous = [""].into_iter().chain(args.iter().map(String::as_str));
        let mut keys = previous.zip(args).filter_map(|(previous, arg)| config_key(previous, arg));
        match keys.find_map(|key| self.0.iter().find(|(claimed, _)| overlaps(&key, claimed))) {
            Some(&(name, purpose)) => Err(AgentError::RepeatedArgument { name: name.to_owned(), purpose }),
            None => Ok(()),
        }
    }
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
