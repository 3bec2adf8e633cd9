//! The tools that the caller gives the model: its own functions, and MCP servers.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::prompt::Prompt;

/// A variable or a header whose name ends with one of these holds a secret.
const SECRET_NAMES: [&str; 8] = ["AUTH", "AUTHORIZATION", "COOKIE", "KEY", "PASS", "PASSWORD", "SECRET", "TOKEN"];

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Function {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}

/// The model's call of a [`Function`].
#[derive(Debug)]
pub struct FunctionCall {
    /// The name under which the CLI would withdraw it.
    pub key: String,
    /// The CLI's own id for the request, as JSON.
    pub request_id: String,
    pub tool_call_id: String,
    pub name: String,
    pub input: Option<Box<RawValue>>,
}

#[derive(Debug)]
pub struct FunctionOutput {
    pub content: Prompt,
    pub is_error: bool,
}

impl FunctionOutput {
    pub fn error(message: impl Into<String>) -> Self {
        Self { content: Prompt::of_text(message), is_error: true }
    }
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum McpServer {
    Stdio {
        command: String,
        #[serde(default)]
        args: Vec<String>,
        #[serde(default)]
        env: BTreeMap<String, String>,
    },
    Http {
        url: String,
        #[serde(default)]
        headers: BTreeMap<String, String>,
    },
}

impl McpServer {
    /// A server may quote these in an error, with or without a scheme such as `Bearer`.
    pub fn secrets(&self) -> impl Iterator<Item = String> {
        let (Self::Stdio { env: values, .. } | Self::Http { headers: values, .. }) = self;
        let is_secret = |name: &str| SECRET_NAMES.iter().any(|part| name.to_ascii_uppercase().ends_with(part));
        values
            .iter()
            .filter(move |(name, value)| is_secret(name) && !value.starts_with(['/', '~']))
            .flat_map(|(_, value)| [value.as_str(), value.split_once(' ').map_or("", |(_, token)| token)])
            // As it would stand in a frame.
            .map(|secret| Value::from(secret).to_string())
            .map(|quoted| quoted[1..quoted.len() - 1].to_owned())
    }
}
