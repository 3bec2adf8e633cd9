//! Reads what can be read of a JSON text that was cut short.

/// The text up to the last value that is whole, with every open object and array closed.
pub fn close_prefix(text: &str) -> String {
    let (mut closers, mut in_string) = (String::new(), false);
    let mut whole = (0, String::new());
    let mut bytes = text.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => drop(bytes.next()),
            _ if in_string => {}
            b',' => whole = (index, closers.clone()),
            b'{' | b'[' | b'}' | b']' => {
                match byte {
                    b'{' => closers.insert(0, '}'),
                    b'[' => closers.insert(0, ']'),
                    _ => drop(closers.drain(..closers.len().min(1))),
                }
                whole = (index + 1, closers.clone());
            }
            _ => {}
        }
    }
    [&text[..whole.0], &whole.1].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::{Json, parse};

    #[test]
    fn every_prefix_becomes_json_with_the_values_that_were_whole() {
        let text = r#"{"a":"x,\"{é","b":[{"c":1,"d":[]},true],"e":{"f":"long"}}"#;
        for (end, _) in text.char_indices().skip(1) {
            assert!(parse::<Json>(&close_prefix(&text[..end])).is_ok(), "{}", &text[..end]);
        }
        assert_eq!(close_prefix(r#"{"a":[{"id":"i","text":"lo"#), r#"{"a":[{"id":"i"}]}"#);
    }
}
