//! JSON for JavaScript to parse, which is much faster than building objects through Node-API.

use std::fmt::Write;

use serde::Serialize;

/// Text with more than one byte in this many outside ASCII crosses as it is, since escapes would make it much longer.
const RARE: usize = 16;

pub fn to_json(value: &impl Serialize) -> String {
    narrowed(serde_json::to_string(value).expect("these shapes hold no map, so they always serialize"))
}

/// A single wide character would have the JavaScript thread convert the whole text, and keep it at two bytes each.
fn narrowed(json: String) -> String {
    let wide_bytes = json.bytes().filter(|byte| !byte.is_ascii()).count();
    if wide_bytes == 0 || wide_bytes > json.len() / RARE {
        return json;
    }
    let mut ascii = String::with_capacity(json.len() + 2 * wide_bytes);
    let mut rest = json.as_str();
    while let Some(at) = rest.bytes().position(|byte| !byte.is_ascii()) {
        ascii += &rest[..at];
        let mut characters = rest[at..].chars();
        for unit in characters.next().unwrap_or_default().encode_utf16(&mut [0; 2]) {
            let _ = write!(ascii, "\\u{unit:04x}");
        }
        rest = characters.as_str();
    }
    ascii + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn rare_wide_characters_are_escaped_and_mean_the_same(wide in "[\\\\\"]?\\PC{0,4}[\\\\é😀]") {
            let text = format!("{wide}{}{wide}", "x".repeat(1000));
            let json = to_json(&text);
            assert!(json.is_ascii());
            assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
        }
    }
}
