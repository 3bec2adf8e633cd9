//! The kinds of API that the proxy can serve, and how each takes its key.

use std::path::PathBuf;

use crate::agent::isolation::{ANTHROPIC_TOOLS, Api, GOOGLE_TOOLS, OPENAI_TOOLS, Outside, Secret};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    OpenAi,
    Anthropic,
    Google,
}

const OPENAI_PATHS: [(&str, &str); 2] = [("POST", "/chat/completions"), ("POST", "/responses")];
/// Some clients have the version in their base URL, and some add it.
const ANTHROPIC_PATHS: [(&str, &str); 3] =
    [("POST", "/messages"), ("POST", "/v1/messages"), ("POST", "/v1/messages/count_tokens")];
const GOOGLE_PATHS: [(&str, &str); 5] = [
    ("POST", "/models/*:generateContent"),
    ("POST", "/models/*:streamGenerateContent"),
    ("POST", "/v1*/models/*:countTokens"),
    ("POST", "/v1*/models/*:generateContent"),
    ("POST", "/v1*/models/*:streamGenerateContent"),
];

/// A login, as the host is to use it.
pub struct Upstream {
    pub wire: Wire,
    pub url: String,
    /// A local server may need none.
    pub key: Option<String>,
    /// The user's own, which outrank the key's.
    pub headers: Vec<(String, String)>,
}

impl Upstream {
    /// `sources` are the files that it was read from.
    pub fn keep_outside(self, sources: Vec<PathBuf>) -> Outside {
        let mut secret = Secret::default();
        for (name, value) in &self.headers {
            secret.note_field(name, value);
        }
        let (paths, name, scheme, refuse_hosted_tools): (&[_], _, _, fn(&[u8]) -> _) = match self.wire {
            Wire::OpenAi => (&OPENAI_PATHS, "authorization", "Bearer ", |body| OPENAI_TOOLS.refuse(body)),
            Wire::Anthropic => (&ANTHROPIC_PATHS, "x-api-key", "", |body| ANTHROPIC_TOOLS.refuse(body)),
            Wire::Google => (&GOOGLE_PATHS, "x-goog-api-key", "", |body| GOOGLE_TOOLS.refuse(body)),
        };
        let key = self.key.map(|key| key.trim().to_owned());
        let headers = key.iter().map(|key| (name.to_owned(), format!("{scheme}{key}"))).chain(self.headers).collect();
        secret.values.extend(key);
        Outside { sources, ..Api { url: self.url, paths, headers, secrets: secret.values, refuse_hosted_tools }.into() }
    }
}
