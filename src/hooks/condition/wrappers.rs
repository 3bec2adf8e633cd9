//! Sees through commands that run their arguments, as `sudo -u ci timeout 5 git push` does.
//!
//! Any program may be one. The lists only spare a hook from running, so a name that they lack hides nothing.

use super::word::Word;

const MAX_LAYERS: usize = 64;

/// Each one's name, its options that take the next word, and how many operands come before the command.
const WRAPPERS: &[(&str, &[&str], usize)] = &[
    ("command", &[], 0),
    ("env", &["-u"], 0),
    ("nice", &["-n"], 0),
    ("nohup", &[], 0),
    ("sudo", &["-g", "-u"], 0),
    ("time", &[], 0),
    ("timeout", &["-k", "-s"], 1),
];

/// Common programs in whose arguments Claude Code looks for no command.
const ENDPOINTS: &str = "[ [[ awk bash bun cargo cat cd chmod cp curl cut diff docker echo eval find gh git go grep head \
    jq kubectl ln ls make man mkdir mv node npm pip pnpm printf python python3 rg rm sed sh sort tail tar tee test touch \
    tr wc which yarn";

/// All that a command may run.
#[derive(Default)]
pub struct Layers<'w, 'a> {
    /// Itself, and each command that it may wrap.
    pub commands: Vec<&'w [Word<'a>]>,
    /// Arguments that it may hand to a shell.
    pub lines: Vec<&'w str>,
}

/// `None` if it cannot be told which programs run.
pub fn layers<'w, 'a>(mut words: &'w [Word<'a>]) -> Option<Layers<'w, 'a>> {
    let mut layers = Layers::default();
    while let Some((first, rest)) = words.split_first() {
        if !first.is_plain_name() || layers.commands.len() == MAX_LAYERS {
            return None;
        }
        layers.commands.push(words);
        let name = first.value.rsplit('/').next()?;
        let looks_up = name == "command" && rest.first().is_some_and(|word| matches!(word.source, "-v" | "-V"));
        if looks_up || ENDPOINTS.split(' ').any(|endpoint| endpoint == name) {
            break;
        }
        match wrapped(name, rest) {
            Some(command) => words = command,
            None => return layers.with_any_of(rest),
        }
    }
    Some(layers)
}

/// `None` unless the wrapper and each of its own arguments are known.
fn wrapped<'w, 'a>(name: &str, arguments: &'w [Word<'a>]) -> Option<&'w [Word<'a>]> {
    let &(_, with_value, operands) = WRAPPERS.iter().find(|wrapper| wrapper.0 == name)?;
    let mut own = 0;
    while let Some(word) = arguments.get(own).filter(|word| word.value.starts_with('-') || word.is_assignment()) {
        own += if word.is_assignment() { 1 } else { with_value.contains(&word.source).then_some(2)? };
    }
    let (own, command) = arguments.split_at_checked(own + operands)?;
    own.iter().all(|word| !word.is_unknown).then_some(command)
}

impl<'w, 'a> Layers<'w, 'a> {
    /// A command may start at any of these arguments, or inside one.
    fn with_any_of(mut self, arguments: &'w [Word<'a>]) -> Option<Self> {
        if arguments.len() > MAX_LAYERS {
            return None;
        }
        for (start, word) in arguments.iter().enumerate() {
            let is_line = word.value.contains(|c| " \t\n;&|<>()`$'\"\\".contains(c));
            // Where an option ends and its value begins is not known, as in `-S'git push'`.
            let hides_a_line = ["-c", "-S", "--command=", "--split-string="]
                .iter()
                .any(|option| word.value.strip_prefix(option).is_some_and(|value| !value.is_empty()));
            if word.is_unknown || hides_a_line || (is_line && word.value.starts_with('-')) {
                return None;
            }
            self.commands.push(&arguments[start..]);
            self.lines.extend(is_line.then_some(word.value.as_str()));
        }
        Some(self)
    }
}
