//! Sees through commands that run their arguments, as `sudo -u ci timeout 5 git push` does.

use super::line::Word;

const MAX_LAYERS: usize = 16;

/// Each one's name, its short options that take a value, and how many operands come before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("builtin", "", 0),
    ("chrt", "", 1),
    ("command", "", 0),
    ("doas", "Cau", 0),
    ("env", "CPu", 0),
    ("exec", "a", 0),
    ("flock", "Ew", 1),
    ("ionice", "cn", 0),
    ("nice", "n", 0),
    ("noglob", "", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "eio", 0),
    ("sudo", "CDRTUghprtu", 0),
    ("taskset", "", 1),
    ("time", "fo", 0),
    ("timeout", "ks", 1),
    ("watch", "nq", 0),
    ("xargs", "EILPadns", 0),
];

/// The command, and each that it wraps. `None` if it cannot be told which program runs.
pub fn layers<'w, 'a>(mut words: &'w [Word<'a>]) -> Option<Vec<&'w [Word<'a>]>> {
    let mut layers = Vec::new();
    while let Some((first, rest)) = words.split_first() {
        if first.is_unknown || layers.len() == MAX_LAYERS {
            return None;
        }
        layers.push(words);
        let name = first.value.rsplit('/').next()?;
        let Some(&(_, with_value, operands)) = WRAPPERS.iter().find(|wrapper| wrapper.0 == name) else { break };
        let mut own = 0;
        while let Some(word) = rest.get(own).filter(|word| word.value.starts_with('-') || word.is_assignment()) {
            let option = word.value.as_str();
            if name == "command" && matches!(option, "-v" | "-V") {
                return Some(layers);
            }
            let is_long = option.starts_with("--") && option != "--";
            // A long option may or may not take the next word, and `env -S` splits a command of its own.
            if (is_long && !option.contains('=')) || (name == "env" && option.starts_with("-S")) {
                return None;
            }
            let is_short = !is_long && option.starts_with('-');
            own += 1 + usize::from(is_short && option.find(|c| with_value.contains(c)) == Some(option.len() - 1));
        }
        let (own, wrapped) = rest.split_at(rest.len().min(own + operands));
        if own.iter().any(|word| word.is_unknown) {
            return None;
        }
        words = wrapped;
    }
    Some(layers)
}
