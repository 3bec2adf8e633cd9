//! One word of a shell line, and whether it is as plain as it looks.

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
        let name = self.source.split_once('=').map_or("", |(name, _)| name.strip_suffix('+').unwrap_or(name));
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_name_character)
    }

    /// Any other word in a program's place may be syntax that is not read here, or a pattern that becomes a name.
    pub fn is_plain_name(&self) -> bool {
        let name = self.value.strip_prefix("$HOME/").or(self.value.strip_prefix("~/")).unwrap_or(&self.value);
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_-+./:".contains(c));
        !self.is_unknown && !name.is_empty() && !name.starts_with('-') && (is_plain || matches!(name, "[" | "[["))
    }

    /// Whether it assigns in a way that changes how other words are read, or that a shell would expand further.
    pub fn is_tricky_assignment(&self) -> bool {
        let (name, value) = self.source.split_once('=').unwrap_or_default();
        let has_variable = value.split('$').skip(1).any(|rest| !rest.starts_with('('));
        self.is_assignment()
            && (["HOME", "IFS", "PS4"].contains(&name.trim_end_matches('+')) || value.contains('~') || has_variable)
    }
}

/// Whether an unquoted character stands for itself or for file names, in bash and zsh alike.
pub fn is_ordinary(character: char, starts_word: bool, rest: &str) -> bool {
    match character {
        '=' => !starts_word || rest.starts_with([' ', '=', '~']),
        '~' => !rest.starts_with('['),
        '!' => !starts_word || rest.starts_with([' ', '=']),
        _ => character.is_alphanumeric() || "_-+./:,@%^#*?[]{}".contains(character),
    }
}

/// Shells and their parsers disagree on which of these end a word.
pub fn is_invisible(character: char) -> bool {
    let has_no_width = matches!(character, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
    (character.is_control() || character.is_whitespace() || has_no_width) && !" \t\n".contains(character)
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
