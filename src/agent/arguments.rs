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

/// `--flag`, `--flag=value`, `-f` or `-fvalue`.
fn spells(arg: &str, flag: &str) -> bool {
    let is_short = !flag.starts_with("--");
    arg.strip_prefix(flag).is_some_and(|rest| rest.is_empty() || rest.starts_with('=') || is_short)
}
