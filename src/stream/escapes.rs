//! Removes what a terminal or an editor puts around a record.

const ESCAPE: char = '\x1b';
const BYTE_ORDER_MARK: char = '\u{feff}';

/// The line without leading byte order marks, and without white space at either end.
pub fn trim(line: &str) -> &str {
    line.trim_ascii().trim_start_matches(BYTE_ORDER_MARK).trim_ascii_start()
}

/// The line without its terminal escape sequences, or `None` if it has none.
///
/// JSON cannot hold a raw ESC, so this never alters a valid record.
pub fn strip(line: &str) -> Option<String> {
    let (first, mut rest) = line.split_once(ESCAPE)?;
    let mut plain = first.to_owned();
    loop {
        rest = after_sequence(rest);
        let Some((text, next)) = rest.split_once(ESCAPE) else { return Some(plain + rest) };
        plain.push_str(text);
        rest = next;
    }
}

/// What follows the sequence whose ESC came just before `text`.
fn after_sequence(text: &str) -> &str {
    let after_final_byte = |rest| strip_one(rest, |c| ('0'..='~').contains(&c));
    if let Some(control) = text.strip_prefix('[') {
        after_final_byte(control.trim_start_matches(|c| (' '..='?').contains(&c)))
    } else if let Some(command) = text.strip_prefix([']', 'P', '^', '_']) {
        // Ended by BEL, or by `ESC \`, which is then removed as a sequence of its own.
        strip_one(command.trim_start_matches(|c| c != '\x07' && c != ESCAPE), |c| c == '\x07')
    } else {
        after_final_byte(text.trim_start_matches(|c| (' '..='/').contains(&c)))
    }
}

fn strip_one(text: &str, matches: fn(char) -> bool) -> &str {
    text.strip_prefix(matches).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_titles_and_modes_are_removed() {
        for line in ["\x1b]0;x\x07{}", "\x1b]0;é\x1b\\{}", "\x1b[?2004h\x1b[1;32m{}\x1b[0m", "\x1b(B{\x1b=}\x1b"] {
            assert_eq!(strip(line).as_deref(), Some("{}"), "{line:?}");
        }
        assert_eq!(strip("{}"), None);
    }
}
