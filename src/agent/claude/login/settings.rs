//! What Claude Code's settings files say about a login.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::agent::isolation::{IsolationError, Variables, read_settings};
use crate::json::{Json, parse};

const WORDS: [&str; 9] = [
    "ANTHROPIC_",
    "AWS_",
    "AZURE_",
    "CLAUDE_CODE_",
    "CLOUD_ML_",
    "GOOGLE_",
    "Helper",
    "awsCredentialExport",
    "primaryApiKey",
];

const FIELDS: [&str; 4] = ["apiKeyHelper", "awsCredentialExport", "customHeadersHelper", "primaryApiKey"];

/// A file's variables outrank those of the process, and of the files before it.
#[derive(Default)]
pub struct LoginSettings {
    pub variables: Variables,
    /// Each of `FIELDS` that is set, with its file.
    fields: BTreeMap<String, (String, PathBuf)>,
}

impl LoginSettings {
    pub fn new(variables: Variables) -> Self {
        Self { variables, fields: BTreeMap::new() }
    }

    pub fn add_file(&mut self, file: &Path) -> Result<(), IsolationError> {
        read_settings(file, &WORDS)?.map_or(Ok(()), |text| self.add_text(&text, file))
    }

    pub(super) fn add_text(&mut self, text: &str, file: &Path) -> Result<(), IsolationError> {
        let Some(settings) = parse::<Json>(text).ok().filter(|settings| settings.is_object()) else {
            let line = serde_json::from_str::<serde::de::IgnoredAny>(text).map_or_else(|error| error.line(), |_| 1);
            return Err(IsolationError::settings(file, format!("is not a JSON object (line {line})")));
        };
        settings.for_each_entry(|name, value| match &*name {
            "env" => value.for_each_entry(|name, value| {
                // The CLI takes a number or a boolean as its text.
                if let Some(text) = value.text().or(value.raw().filter(|_| !value.is_nullish()).map(Into::into)) {
                    self.variables.set(&name, &text, Some(file));
                }
            }),
            name if FIELDS.contains(&name) => {
                self.fields.insert(name.into(), (value.string().unwrap_or_default(), file.into()));
            }
            _ => {}
        });
        Ok(())
    }

    pub fn field(&self, name: &str) -> Option<(&str, &Path)> {
        let (value, file) = self.fields.get(name).filter(|(value, _)| !value.is_empty())?;
        Some((value, file))
    }

    /// The first of the fields that is set, and its file, for a message.
    pub fn describe(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.field(name).map(|(_, file)| format!("{name} in {}", file.display())))
    }
}
