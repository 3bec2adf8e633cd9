//! Removes the time that CI and `docker logs -t` put before each line.

/// The rest of a line that begins with a time of day, with or without its date, and one separator.
pub fn strip(line: &str) -> Option<&str> {
    let is_stamp = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit() || b"[]TZ:.,+-/".contains(&byte));
    let mut rest = line;
    for _date_then_time in 0..2 {
        let (word, after) = rest.split_once([' ', '\t']).filter(|(word, _)| !word.is_empty() && is_stamp(word))?;
        if word.matches(':').count() >= 2 {
            return Some(after);
        }
        rest = after;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_time_is_taken_and_indentation_stays() {
        for stamp in
            ["2026-01-02T03:04:01.1234567Z", "[2026-01-02 03:04:01,123]", "03:04:01", "2026/01/02 03:04:01+01:00"]
        {
            assert_eq!(strip(&format!("{stamp}   {{}}")), Some("  {}"), "{stamp}");
        }
        for line in ["{\"a\":\"03:04:01\"} x", "  12, 03:04:01 x", "[1] 4242 x", "web-1 | {}"] {
            assert_eq!(strip(line), None, "{line}");
        }
    }
}
