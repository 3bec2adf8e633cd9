//! Finds the simple commands of a shell line. It gives up on any syntax that it does not fully understand.

use super::word::{Word, is_invisible, is_name_character, is_ordinary};

const MAX_DEPTH: usize = 32;
const REDIRECTIONS: &[&str] = &["<", ">", ">>", ">|", "&>", "&>>", "<&", ">&", "<<", "<<<"];

/// The words of each command, at any depth, without assignments, redirections and keywords.
pub fn commands(line: &str) -> Option<Vec<Vec<Word<'_>>>> {
    if line.contains(is_invisible) {
        return None;
    }
    let mut reader = Reader { rest: line, ..Reader::default() };
    reader.list(None)?;
    Some(reader.commands)
}

/// What a list has just had, which decides what may come next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Start,
    /// An operator or a keyword that a command must follow.
    Joint,
    Command,
    AfterRedirection,
    AfterGroup,
}

/// Tracks the open `if`s and loops, as the keyword that each awaits. Gives the place after `word` if it is a keyword.
#[allow(clippy::option_option, reason = "the outer one is the reader's giving up")]
fn follow_keyword(word: &str, blocks: &mut Vec<&'static str>) -> Option<Option<Place>> {
    let (awaited, awaits) = match word {
        "!" => (None, None),
        "if" => (None, Some("then")),
        "for" | "while" | "until" => (None, Some("do")),
        "then" => (Some("then"), Some("fi")),
        "elif" => (Some("fi"), Some("then")),
        "else" => (Some("fi"), Some("fi")),
        "do" => (Some("do"), Some("done")),
        "fi" | "done" => return (blocks.pop()? == word).then_some(Some(Place::AfterGroup)),
        _ => return Some(None),
    };
    if awaited.is_some() && blocks.pop() != awaited {
        return None;
    }
    blocks.extend(awaits);
    // The words after `for` are no command, so it stays at their head.
    Some((word != "for").then_some(Place::Joint))
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    commands: Vec<Vec<Word<'a>>>,
    /// The last lines of the here-documents that start after the next line feed.
    documents: Vec<String>,
    depth: usize,
    has_loop: bool,
    in_backticks: bool,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn take(&mut self) -> Option<char> {
        self.peek().inspect(|character| self.rest = &self.rest[character.len_utf8()..])
    }

    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        taken
    }

    fn skip_blanks(&mut self) {
        while self.skip(" ") || self.skip("\t") || self.skip("\\\n") {}
    }

    /// Reads commands up to and including `end`.
    fn list(&mut self, end: Option<char>) -> Option<()> {
        self.depth = Some(self.depth + 1).filter(|depth| *depth <= MAX_DEPTH)?;
        let (mut words, mut blocks, mut place) = (Vec::new(), Vec::new(), Place::Start);
        loop {
            self.skip_blanks();
            let next = self.peek();
            if next == end {
                self.take();
                self.depth -= 1;
                return self.finish(words).filter(|()| blocks.is_empty() && place != Place::Joint);
            }
            match next? {
                '#' => drop(self.take_while(|c| c != '\n')),
                '\n' => {
                    self.take();
                    self.finish(std::mem::take(&mut words))?;
                    self.skip_documents()?;
                    place = if place == Place::Joint { place } else { Place::Start };
                }
                _ if !self.documents.is_empty() => return None,
                _ if place != Place::AfterGroup && self.at_redirection() => {
                    self.redirection()?;
                    place = if words.is_empty() { Place::Command } else { Place::AfterRedirection };
                }
                ';' | '&' | '|' if !matches!(place, Place::Start | Place::Joint) => {
                    let joins = ["&&", "||", "|&", "|"].iter().any(|joint| self.skip(joint));
                    place = if joins { Place::Joint } else { self.take().map(|_| Place::Start)? };
                    self.finish(std::mem::take(&mut words))?;
                }
                _ if matches!(place, Place::AfterRedirection | Place::AfterGroup) => return None,
                '(' if place != Place::Command && !self.rest.starts_with("((") => {
                    self.take();
                    self.list(Some(')'))?;
                    place = Place::AfterGroup;
                }
                _ => {
                    let word = self.word().filter(|word| !word.is_tricky_assignment())?;
                    let keyword = if words.is_empty() { follow_keyword(word.source, &mut blocks)? } else { None };
                    place = keyword.unwrap_or(Place::Command);
                    if keyword.is_none() && !(words.is_empty() && word.is_assignment()) {
                        words.push(word);
                    }
                }
            }
        }
    }

    fn finish(&mut self, words: Vec<Word<'a>>) -> Option<()> {
        let last = words.last().map(|word| word.source);
        match words.first().map(|word| word.source) {
            None => {}
            Some("{" | "}" | "case" | "select" | "function" | "coproc" | "declare" | "typeset" | "local") => {
                return None;
            }
            Some("[") if last != Some("]") => return None,
            Some("[[") if last != Some("]]") => return None,
            Some("for") => self.has_loop = true,
            Some(_) => self.commands.push(words),
        }
        Some(())
    }

    fn at_redirection(&self) -> bool {
        self.rest.starts_with("&>")
            || self.rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['<', '>'])
    }

    fn redirection(&mut self) -> Option<()> {
        self.take_while(|c| c.is_ascii_digit());
        let operator = Some(self.take_while(|c| "<>&|".contains(c))).filter(|text| REDIRECTIONS.contains(text))?;
        let opens_document = operator == "<<";
        if opens_document {
            self.skip("-");
        }
        self.skip_blanks();
        let target = self.word().filter(|word| !word.is_unknown)?;
        if operator.ends_with('&') && target.source.parse::<u8>().is_err() {
            return None;
        }
        if opens_document {
            // Unless its last line is quoted, a here-document can run commands.
            self.documents.push(target.source.contains(['\'', '"', '\\']).then_some(target.value)?);
        }
        Some(())
    }

    fn skip_documents(&mut self) -> Option<()> {
        for last in std::mem::take(&mut self.documents) {
            while self.take_while(|c| c != '\n').trim_start_matches('\t') != last {
                self.take()?;
            }
            self.take();
        }
        Some(())
    }

    fn word(&mut self) -> Option<Word<'a>> {
        let start = self.rest;
        let (mut word, mut quoted, mut in_braces) = (Word::default(), false, false);
        let (mut has_unquoted_expansion, mut is_prose) = (false, false);
        while let Some(next) = self.peek() {
            if (!quoted && " \t\n;&|<>()".contains(next)) || (next == '`' && self.in_backticks) {
                break;
            }
            self.take();
            match next {
                '"' | '\'' if in_braces => return None,
                '"' => quoted = !quoted,
                '\'' if !quoted => {
                    word.value.push_str(self.take_while(|c| c != '\''));
                    self.take()?;
                }
                '\\' => match self.take()? {
                    ' ' | '\t' | '\n' => return None,
                    '`' if self.in_backticks => return None,
                    other if quoted && !"$`\"\\".contains(other) => word.value.extend(['\\', other]),
                    other => word.value.push(other),
                },
                '$' | '`' => {
                    let is_unknown = self.expansion(next, quoted, &mut word.value)?;
                    if is_unknown && !word.is_unknown {
                        is_prose = word.value.starts_with(char::is_alphanumeric) && word.value.contains([' ', '\n']);
                    }
                    word.is_unknown |= is_unknown;
                    has_unquoted_expansion |= is_unknown && !quoted;
                }
                ',' | '.' if in_braces && !quoted => return None,
                _ if !quoted && !is_ordinary(next, start.len() == self.rest.len() + 1, self.rest) => return None,
                _ => {
                    in_braces = !quoted && (next == '{' || (in_braces && next != '}'));
                    word.value.push(next);
                }
            }
        }
        word.source = &start[..start.len() - self.rest.len()];
        // A word that runs into a redirection may name its descriptor, as `{fd}>file` does.
        if quoted
            || (word.source.ends_with('}') && self.rest.starts_with(['<', '>']))
            || word.source.is_empty()
            || (has_unquoted_expansion && !word.value.is_empty() && !word.is_assignment())
        {
            return None;
        }
        // A substitution after some words of a message cannot turn it into a name or an option.
        word.is_unknown &= !is_prose;
        Some(word)
    }

    /// Reads what follows a `$` or a backtick, and says whether its value is unknown.
    fn expansion(&mut self, mark: char, quoted: bool, value: &mut String) -> Option<bool> {
        if mark == '`' {
            self.in_backticks = true;
            self.list(Some('`'))?;
            self.in_backticks = false;
            return Some(true);
        }
        if self.skip("((") {
            value.push_str(self.take_while(|c| c.is_ascii_digit() || " +-*/%".contains(c)));
            return self.skip("))").then_some(false);
        }
        if self.skip("(") {
            // The usual way to write a commit message.
            let is_text = quoted && self.rest.starts_with("cat <<");
            let start = self.rest;
            self.list(Some(')'))?;
            if is_text {
                let lines = start[..start.len() - self.rest.len()].split_once('\n');
                value.push_str(lines.map_or("", |(_, body)| body.rsplitn(3, '\n').last().unwrap_or_default()));
            }
            return Some(true);
        }
        match self.take_while(is_name_character) {
            "HOME" => value.push_str("$HOME"),
            "" if self.skip("?") => return Some(true),
            "" if self.peek().is_none_or(|c| c.is_whitespace() || (quoted && c == '"')) => value.push('$'),
            name => return (!name.is_empty() && !quoted && !self.has_loop).then_some(true),
        }
        Some(false)
    }
}
