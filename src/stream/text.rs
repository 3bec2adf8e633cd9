//! Text as JavaScript has it.

/// `String.prototype.trim`, which unlike Rust's takes U+FEFF and leaves U+0085.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}'))
}
