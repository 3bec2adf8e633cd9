//! Writes a list of arguments as the one string that Windows gives a program, so that each stays text.

use std::iter::repeat_n;

/// In UTF-16 units, without the final NUL.
pub const MAX_UNITS: usize = 32_766;
const MAX_BATCH_UNITS: usize = 8_191;

/// Extensions on, for the escape of `%`. Delayed expansion off, for `!`. No `AutoRun` commands.
const BATCH_PREFIX: &str = "cmd.exe /e:ON /v:OFF /d /c ";

/// `cmd.exe` has no escape for `%` on its command line. This is one, followed by an empty part of a variable that
/// always exists, which leaves the next character nothing to pair with.
const PERCENT: &str = "%%cd:~,%";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    Text,
    /// The caller has written the line for the program's own parser.
    Verbatim,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The first word has no escapes.
    QuoteInName,
    /// In the argument of this index. `cmd.exe` would drop it, and all that follows.
    LineBreak(usize),
    TooLong,
}

/// For a program that splits its line as the C runtime does.
pub fn for_program(name: &str, args: &[impl AsRef<str>], quoting: Quoting) -> Result<String, Refusal> {
    let needs_quotes = |word: &str| word.is_empty() || word.contains([' ', '\t', '\n', '\x0b', '"']);
    if name.contains('"') {
        return Err(Refusal::QuoteInName);
    }
    let mut line = if needs_quotes(name) { format!("\"{name}\"") } else { name.to_owned() };
    for arg in args.iter().map(AsRef::as_ref) {
        line.push(' ');
        if quoting == Quoting::Text && needs_quotes(arg) {
            push_quoted(&mut line, arg, "\\\"", "%");
        } else {
            line.push_str(arg);
        }
    }
    within(line, MAX_UNITS)
}

/// For `cmd.exe`, to run a batch file that hands its arguments on to such a program.
pub fn for_batch(script: &str, args: &[impl AsRef<str>], quoting: Quoting) -> Result<String, Refusal> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || r"#$*+-./:?@\_".contains(it);
    if script.contains('"') {
        return Err(Refusal::QuoteInName);
    }
    let mut line = format!("{BATCH_PREFIX}\"\"{}\"", script.replace('%', PERCENT));
    for (index, arg) in args.iter().map(AsRef::as_ref).enumerate() {
        line.push(' ');
        if arg.contains(['\r', '\n']) {
            return Err(Refusal::LineBreak(index));
        } else if quoting == Quoting::Text && (arg.is_empty() || arg.ends_with('\\') || !arg.chars().all(is_plain)) {
            // A doubled quote, unlike an escaped one, leaves `cmd.exe` inside the quotes.
            push_quoted(&mut line, arg, "\"\"", PERCENT);
        } else {
            line.push_str(arg);
        }
    }
    line.push('"');
    within(line, MAX_BATCH_UNITS)
}

/// Backslashes are doubled only where a quote follows them.
fn push_quoted(line: &mut String, arg: &str, quote: &str, percent: &str) {
    line.push('"');
    let mut backslashes = 0;
    for character in arg.chars() {
        match character {
            '"' => line.extend(repeat_n("\\", backslashes).chain([quote])),
            '%' => line.push_str(percent),
            _ => line.push(character),
        }
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
    }
    line.extend(repeat_n('\\', backslashes).chain(['"']));
}

fn within(line: String, max_units: usize) -> Result<String, Refusal> {
    if line.encode_utf16().count() <= max_units { Ok(line) } else { Err(Refusal::TooLong) }
}
