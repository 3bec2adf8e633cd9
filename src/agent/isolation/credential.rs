//! A CLI's login, on its way into a private home.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{IsolationError, write_private_file};
use crate::os::{self, Links};

pub const MAX_CREDENTIAL_BYTES: usize = 1024 * 1024;

/// Has no `Debug`, so that it cannot be printed by accident.
pub struct Credential {
    bytes: Vec<u8>,
    origin: String,
    source: Option<PathBuf>,
}

impl Credential {
    pub fn read(path: &Path) -> Result<Self, IsolationError> {
        let origin = format!("file {}", path.display());
        match os::read_regular(path, Links::Follow, MAX_CREDENTIAL_BYTES + 1) {
            Ok(bytes) => Ok(Self { source: Some(path.into()), ..Self::from_bytes(bytes, origin)? }),
            Err(cause) => Err(IsolationError::CredentialUnreadable { origin, cause }),
        }
    }

    /// `origin` completes "the credential …" in errors.
    pub fn from_bytes(bytes: Vec<u8>, origin: String) -> Result<Self, IsolationError> {
        if bytes.len() > MAX_CREDENTIAL_BYTES {
            Err(IsolationError::CredentialOversized { origin })
        } else if bytes.trim_ascii().is_empty() {
            Err(IsolationError::CredentialBlank { origin })
        } else {
            Ok(Self { bytes, origin, source: None })
        }
    }

    /// The file that it was read from.
    pub fn source(&self) -> Option<&Path> {
        self.source.as_deref()
    }

    /// Writes the copy, as a new file with mode 0600.
    pub(super) fn stage(&self, path: &Path) -> Result<(), IsolationError> {
        write_private_file(path, self.json())
    }

    /// The keys and tokens in it. A credential that is not JSON is refused: a CLI would call the API without one.
    pub fn secrets(&self) -> Result<Vec<String>, IsolationError> {
        // The parser's own message can quote the text.
        let fields: Map<String, Value> = serde_json::from_slice(self.json())
            .map_err(|_| IsolationError::CredentialMalformed { origin: self.origin.clone() })?;
        let mut secrets = Vec::new();
        collect_secrets(&fields, &mut secrets);
        Ok(secrets)
    }

    pub(super) fn value(&self) -> Value {
        serde_json::from_slice(self.json()).unwrap_or_default()
    }

    /// Some editors put a byte order mark first, which the CLIs do not skip.
    fn json(&self) -> &[u8] {
        self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes)
    }
}

fn collect_secrets(fields: &Map<String, Value>, secrets: &mut Vec<String>) {
    for (name, value) in fields {
        let name = name.to_ascii_lowercase();
        match value {
            Value::Object(fields) => collect_secrets(fields, secrets),
            Value::String(text) if ["key", "token", "secret"].iter().any(|word| name.ends_with(word)) => {
                secrets.push(text.clone());
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_tokens_are_secret_and_the_other_fields_are_not() {
        let text = r#"{"auth_mode":"chatgpt","OPENAI_API_KEY":"k","tokens":{"access_token":"a","account_id":"i"}}"#;
        let credential = Credential::from_bytes(format!("\u{feff}{text}\r\n").into(), String::new()).unwrap();
        assert_eq!(credential.secrets().unwrap(), ["k", "a"]);
    }
}
