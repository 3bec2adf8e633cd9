//! Finds the simple commands of a shell line. It gives up on any syntax that could hide one.

const MAX_DEPTH: usize = 32;

#[derive(Debug, Default)]
pub struct Word<'a> {
    pub source: &'a str,
    /// Without its quotes.
    pub value: String,
    /// It is a variable or a substitution, which could become any words.
    pub is_unknown: bool,
}

impl Word<'_> {
    pub fn is_assignment(&self) -> bool {
        self.source.split_once('=').is_some_and(|(name, _)| !name.is_empty() && name.chars().all(is_name_character))
    }
}

/// The words of each command, at any depth, without assignments, redirections and keywords.
pub fn commands(line: &str) -> Option<Vec<Vec<Word<'_>>>> {
    let mut reader = Reader { rest: line, ..Reader::default() };
    reader.list(None)?;
    Some(reader.commands)
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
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
        let mut words = Vec::new();
        loop {
            self.skip_blanks();
            let next = self.peek();
            if next == end {
                self.take();
                self.depth -= 1;
                return self.finish(words);
            }
            match next? {
                '#' => drop(self.take_while(|c| c != '\n')),
                _ if self.at_redirection() => self.redirection()?,
                separator @ (';' | '&' | '|' | '\n') => {
                    self.take();
                    self.finish(std::mem::take(&mut words))?;
                    if separator == '\n' {
                        self.skip_documents()?;
                    }
                }
                '(' if words.is_empty() && !self.rest.starts_with("((") => {
                    self.take();
                    self.list(Some(')'))?;
                }
                _ => {
                    let word = self.word()?;
                    let keywords = ["!", "if", "then", "elif", "else", "fi", "while", "until", "do", "done"];
                    if !(words.is_empty() && (word.is_assignment() || keywords.contains(&word.source))) {
                        words.push(word);
                    }
                }
            }
        }
    }

    fn finish(&mut self, words: Vec<Word<'a>>) -> Option<()> {
        match words.first().map(|word| word.source) {
            None => {}
            Some("{" | "}" | "case" | "select" | "function" | "coproc") => return None,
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
        let opens_document = self.take_while(|c| "<>&|".contains(c)) == "<<";
        self.skip("-");
        self.skip_blanks();
        let target = self.word().filter(|word| !word.is_unknown)?;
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
        let mut has_unquoted_expansion = false;
        while let Some(next) = self.peek() {
            if (!quoted && " \t\n;&|<>()".contains(next)) || (next == '`' && self.in_backticks) {
                break;
            }
            self.take();
            match next {
                '"' => quoted = !quoted,
                '\'' if !quoted => {
                    word.value.push_str(self.take_while(|c| c != '\''));
                    self.take()?;
                }
                '\\' => match self.take()? {
                    '\n' => {}
                    '`' if self.in_backticks => return None,
                    other if quoted && !"$`\"\\".contains(other) => word.value.extend(['\\', other]),
                    other => word.value.push(other),
                },
                '$' | '`' => {
                    let is_unknown = self.expansion(next, quoted, &mut word.value)?;
                    word.is_unknown |= is_unknown;
                    has_unquoted_expansion |= is_unknown && !quoted;
                }
                ',' | '.' if in_braces && !quoted => return None,
                _ => {
                    in_braces = !quoted && (next == '{' || (in_braces && next != '}'));
                    word.value.push(next);
                }
            }
        }
        word.source = &start[..start.len() - self.rest.len()];
        if quoted
            || word.source.is_empty()
            || (has_unquoted_expansion && !word.value.is_empty() && !word.is_assignment())
        {
            return None;
        }
        // As in Claude Code, a substitution among other quoted text leaves the word as good as known.
        word.is_unknown &= word.value.is_empty();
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
