//! The settings that Codex is given with `-c`, which the caller's `args` must not undo.

use toml::{Table, Value};

use crate::agent::arguments::Arguments;
use crate::agent::error::AgentError;

/// Tables are merged and dropped by recursion.
const MAX_KEY_DEPTH: usize = 32;

/// The keys that have been claimed, each with what to tell the caller that it is for.
#[derive(Default)]
pub struct Overrides(Vec<(&'static str, &'static str)>);

impl Overrides {
    pub fn set(&mut self, line: &mut Arguments, purpose: &'static str, key: &'static str, value: impl Into<Value>) {
        self.reserve(purpose, &[key]);
        line.word("-c");
        line.word(&format!("{key}={}", value.into()));
    }

    pub fn reserve(&mut self, purpose: &'static str, keys: &[&'static str]) {
        self.0.extend(keys.iter().map(|&key| (key, purpose)));
    }

    pub fn check(&self, args: &[String]) -> Result<(), AgentError> {
        let mut keys = assignments(args).map(|(key, _)| key.replace([' ', '\t', '"', '\''], ""));
        match keys.find_map(|key| self.0.iter().find(|(claimed, _)| overlaps(&key, claimed))) {
            Some(&(name, purpose)) => Err(AgentError::RepeatedArgument { name: name.to_owned(), purpose }),
            None => Ok(()),
        }
    }
}

/// The keys and values in `args`, in any of the spellings of Codex's `-c key=value`.
fn assignments(args: &[String]) -> impl Iterator<Item = (&str, &str)> {
    assignment_at_each(args).flatten()
}

fn assignment_at_each(args: &[String]) -> impl Iterator<Item = Option<(&str, &str)>> {
    let previous = [""].into_iter().chain(args.iter().map(String::as_str));
    previous.zip(args).map(|(previous, arg)| {
        let setting = match previous {
            "-c" | "--config" => arg,
            _ => ["--config=", "-c=", "-c"].iter().find_map(|prefix| arg.strip_prefix(prefix))?,
        };
        setting.split_once('=')
    })
}

/// `args` without the assignments of some keys.
pub fn without(args: &[String], is_dropped: impl Fn(&str) -> bool) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for (arg, assignment) in args.iter().zip(assignment_at_each(args)) {
        if assignment.is_some_and(|(key, _)| is_dropped(key)) {
            kept.pop_if(|flag| flag == "-c" || flag == "--config");
        } else {
            kept.push(arg.clone());
        }
    }
    kept
}

/// The configuration that `args` give. Codex takes a value that is not TOML as text.
pub fn settings_in(args: &[String]) -> Table {
    let mut settings = Table::new();
    for (key, text) in assignments(args) {
        let parsed = format!("value = {text}").parse::<Table>().ok().and_then(|mut table| table.remove("value"));
        let value = parsed.unwrap_or_else(|| text.trim().trim_matches(['"', '\'']).into());
        let wrap = |inner, name: &str| Value::Table(Table::from_iter([(name.to_owned(), inner)]));
        if let Value::Table(table) = key.trim().rsplitn(MAX_KEY_DEPTH, '.').fold(value, wrap) {
            merge(&mut settings, table);
        }
    }
    settings
}

pub fn flag_value<'a>(args: &'a [String], flag: &str) -> Option<&'a str> {
    let joined = args.iter().find_map(|arg| arg.strip_prefix(flag)?.strip_prefix('='));
    joined.or_else(|| Some(args.iter().skip_while(|arg| *arg != flag).nth(1)?))
}

/// As Codex lays one source of settings over another.
pub fn merge(base: &mut Table, layer: Table) {
    for (key, value) in layer {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(table)) => merge(inner, table),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

/// Setting a table replaces every key inside it.
fn overlaps(one: &str, other: &str) -> bool {
    one.split('.').zip(other.split('.')).all(|(left, right)| left == right)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_spelling_gives_the_value_and_keeps_its_neighbour(text in any::<String>(), spelling in 0..4_usize) {
            let setting = format!("a.b={}", Value::from(&*text));
            let spelled = match spelling {
                0 => vec!["--config".into(), setting],
                _ => vec![format!("{}{setting}", ["--config=", "-c=", "-c"][spelling - 1])],
            };
            let settings = settings_in(&[vec!["-c".into(), "a.c=bare word".into()], spelled].concat());
            prop_assert_eq!([settings["a"]["b"].as_str(), settings["a"]["c"].as_str()], [Some(&*text), Some("bare word")]);
        }
    }
}
