//! Removes what a terminal or an editor puts around a record.

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The line without leading byte order marks, and without white space at either end.
pub fn trim(line: &str) -> &str {
    line.trim_ascii().trim_start_matches(BYTE_ORDER_MARK).trim_ascii_start()
}

/// The line without its terminal escape sequences, or `None` if it has none.
///
/// JSON cannot hold a raw ESC, so this never alters a valid record.
pub fn strip(line: &str) -> Option<String> {
    line.contains('\x1b').then(|| anstream::adapter::strip_str(line).to_string())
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
