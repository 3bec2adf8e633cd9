//! The forms that a name must have to be copied into an observation or joined to a path. The model chose most of them.

use crate::json::Json;

/// One to `max_length` ASCII letters, digits and `punctuation`.
#[derive(Clone, Copy)]
pub struct Form {
    max_length: usize,
    punctuation: &'static [u8],
}

pub const LABEL: Form = Form { max_length: 128, punctuation: b"_.:-" };
pub const LONG_LABEL: Form = Form { max_length: 256, ..LABEL };
pub const IDENTITY: Form = Form { max_length: 128, punctuation: b"_-" };
pub const THREAD_ID: Form = Form { max_length: 128, punctuation: b"._-" };
pub const SKILL_NAME: Form = Form { max_length: 255, ..THREAD_ID };

impl Form {
    pub fn fits(self, text: &str) -> bool {
        (1..=self.max_length).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || self.punctuation.contains(&byte))
    }

    pub fn read(self, value: Json) -> Option<String> {
        value.string().filter(|text| self.fits(text))
    }
}

/// A call, thread, turn or model id of Codex.
pub fn is_reference(text: &str) -> bool {
    Form { max_length: 128, punctuation: b"._:/-" }.fits(text) && text.starts_with(char::is_alphanumeric)
}

pub fn is_tool_name(text: &str) -> bool {
    Form { max_length: 64, punctuation: b"_" }.fits(text) && !text.starts_with(char::is_numeric)
}

pub fn is_task_name(text: &str) -> bool {
    text.len() <= 64 && is_snake_case(text) && !text.starts_with('_')
}

/// A Codex subagent: a lower-case UUID, or a path such as `/root/reviewer`.
pub fn is_agent(text: &str) -> bool {
    match text.strip_prefix("/root/") {
        Some(path) => text.len() <= 128 && path.split('/').all(is_snake_case),
        None => uuid::Uuid::try_parse(text).is_ok_and(|id| id.hyphenated().to_string() == text),
    }
}

fn is_snake_case(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_is_a_path_under_root_or_a_lower_case_uuid() {
        for text in ["/root/a", "/root/a_1/b", "01a2acfe-c443-72d2-b8d5-650d2df2442b"] {
            assert!(is_agent(text), "{text}");
        }
        for text in
            ["/root", "/root/", "/root/a//b", "/root/A", "01A2ACFE-C443-72D2-B8D5-650D2DF2442B", &"0".repeat(32)]
        {
            assert!(!is_agent(text), "{text}");
        }
    }

    #[test]
    fn no_form_that_reaches_a_path_lets_a_slash_through() {
        assert!([IDENTITY, THREAD_ID, SKILL_NAME].iter().all(|form| form.fits("a-b") && !form.fits("a/b")));
    }
}
