//! An agent's command line. No prompt is ever part of one.

use super::error::AgentError;

/// A command line that remembers what it has set, so that the caller's `args` cannot undo it.
#[derive(Debug, Default)]
pub struct Arguments {
    words: Vec<String>,
    flags: Vec<Claim>,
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

    /// Refuses other spellings of a flag, and flags that would overrule it.
    pub fn reserve(&mut self, purpose: &'static str, flags: &[&str]) {
        self.flags.extend(flags.iter().map(|&name| Claim { name: name.to_owned(), purpose }));
    }

    /// Appends the caller's own arguments.
    pub fn append(&mut self, args: &[String]) -> Result<(), AgentError> {
        if let Some(claim) = args.iter().find_map(|arg| self.flags.iter().find(|claim| spells(arg, &claim.name))) {
            return Err(AgentError::RepeatedArgument { name: claim.name.clone(), purpose: claim.purpose });
        }
        self.words.extend_from_slice(args);
        Ok(())
    }

    pub fn into_words(self) -> Vec<String> {
        self.words
    }
}

/// Joins each value that starts with a dash to its flag, so that neither we nor the CLI take it for another flag.
///
/// `value_flags` are separated by spaces. A short one is given with its long form, as `-n=--name`.
pub fn join_values(args: &[String], value_flags: &str) -> Vec<String> {
    let spellings = || value_flags.split(' ').map(|flag| flag.split_once('=').unwrap_or((flag, flag)));
    let (mut joined, mut args) = (Vec::new(), args.iter());
    while let Some(arg) = args.next() {
        match spellings().find(|(flag, _)| flag == arg).and_then(|(_, long)| Some((long, args.next()?))) {
            Some((long, value)) if value.starts_with('-') => joined.push(format!("{long}={value}")),
            Some((_, value)) => joined.extend([arg.clone(), value.clone()]),
            None => joined.push(arg.clone()),
        }
    }
    joined
}

/// `--flag`, `--flag=value`, `-f` or `-fvalue`.
fn spells(arg: &str, flag: &str) -> bool {
    let is_short = !flag.starts_with("--");
    arg.strip_prefix(flag).is_some_and(|rest| rest.is_empty() || rest.starts_with('=') || is_short)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_claimed_flag_is_refused_unless_it_is_a_value(
            parts in prop::collection::vec((select(&["", "--text", "-t"]), select(&["-p", "-px", "--other", "x"])), 0..6)
        ) {
            let words = parts.iter().flat_map(|&(flag, word)| [flag, word]).filter(|word| !word.is_empty());
            let args: Vec<_> = words.map(str::to_owned).collect();
            let mut line = Arguments::default();
            line.reserve("a test", &["-p"]);
            let repeats = parts.iter().any(|(flag, word)| flag.is_empty() && word.starts_with("-p"));
            prop_assert_eq!(line.append(&join_values(&args, "--text -t=--text")).is_err(), repeats);
        }
    }
}
