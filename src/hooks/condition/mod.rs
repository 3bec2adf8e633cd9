//! A hook's `if` rule, such as `Bash(git *)` or `Edit(src/**)`. Where it cannot be told, the hook runs.

mod line;
mod paths;
#[cfg(test)]
mod tests;
mod word;
mod wrappers;

pub use paths::Folders;

/// A longer command, path or pattern is not examined.
const MAX_ARGUMENT_BYTES: usize = 10_000;

/// How often a line may be the argument of a command in another.
const MAX_QUOTED_DEPTH: usize = 2;

/// The field of a tool's input that its rules test.
pub fn tested_field(tool: &str) -> Option<&'static str> {
    match tool {
        "Bash" | "PowerShell" => Some("command"),
        "Read" | "Write" | "Edit" => Some("file_path"),
        "NotebookEdit" => Some("notebook_path"),
        "Glob" | "Grep" => Some("pattern"),
        _ => None,
    }
}

/// `argument` is the value of the tool's [`tested_field`].
pub fn holds(rule: &str, tool: &str, argument: Option<&str>, folders: &Folders) -> bool {
    let (name, pattern) = rule.strip_suffix(')').and_then(|open| open.split_once('(')).unwrap_or((rule, ""));
    // Task is the Agent tool's former name.
    if name != tool && (name, tool) != ("Task", "Agent") {
        return false;
    }
    if matches!(pattern, "" | "*") {
        return true;
    }
    let Some(field) = tested_field(tool) else { return false };
    let Some(argument) = argument.filter(|argument| argument.len() <= MAX_ARGUMENT_BYTES) else { return true };
    let pattern = pattern.replace(r"\(", "(").replace(r"\)", ")");
    match field {
        "command" => tool != "Bash" || line_matches(pattern.trim(), argument, 0),
        "pattern" => wildcard(&pattern, argument),
        // A leading star also reaches paths outside the working directory.
        _ => {
            let path = folders.resolve(argument);
            (pattern.starts_with('*') && wildcard(&pattern, &path.to_string_lossy())) || folders.covers(&pattern, &path)
        }
    }
}

fn line_matches(pattern: &str, line: &str, depth: usize) -> bool {
    let Some(commands) = line::commands(line).filter(|_| depth <= MAX_QUOTED_DEPTH) else { return true };
    let name = [" *", ":*", "*"].iter().find_map(|end| pattern.strip_suffix(end));
    let tests_only_the_name = name.is_some_and(|name| !name.contains([' ', '*']));
    commands.iter().any(|words| {
        if !tests_only_the_name && words.iter().any(|word| word.is_unknown) {
            return true;
        }
        wrappers::layers(words).is_none_or(|wrappers::Layers { commands, lines }| {
            lines.iter().any(|inner| line_matches(pattern, inner, depth + 1))
                || commands.into_iter().any(|words| {
                    let values: Vec<_> = words.iter().map(|word| word.value.as_str()).collect();
                    let sources: Vec<_> = words.iter().map(|word| word.source).collect();
                    [values, sources].iter().any(|words| command_matches(pattern, &words.join(" ")))
                })
        })
    })
}

/// `git *` and `git:*` also match a bare `git`.
fn command_matches(pattern: &str, command: &str) -> bool {
    match pattern.strip_suffix(":*").or_else(|| pattern.strip_suffix(" *")) {
        Some(start) => start == command || wildcard(&format!("{start} *"), command),
        None => wildcard(pattern, command),
    }
}

/// `*` is any text, and `\*` is a star. No other character is special.
fn wildcard(pattern: &str, text: &str) -> bool {
    let pattern = pattern.replace(r"\*", "\0");
    let mut pieces = pattern.split('*').map(|piece| piece.replace('\0', "*"));
    let Some(rest) = text.strip_prefix(&pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let Some(rest) = rest.strip_suffix(&last) else { return false };
    pieces.try_fold(rest, |rest, piece| Some(rest.split_once(&piece)?.1)).is_some()
}
