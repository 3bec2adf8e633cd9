//! A login: a secret, and the endpoint that it is for. Each agent's folder finds both at once, so that no secret is
//! paired with another's endpoint.

use std::path::{Path, PathBuf};
use std::pin::Pin;

use super::{Credential, IsolationError, IsolationOptions, Keychain, Variable};
use crate::process::Environment;

/// It holds what the user's own CLI would use. What the caller gave in `isolation.env` and `args` is there already.
#[derive(Default)]
pub struct Login {
    pub secret: Secret,
    pub endpoint: Endpoint,
}

/// The CLI gets it, and its tools do not. It is empty if the endpoint needs none.
#[derive(Default)]
pub struct Secret {
    /// Each under its name in the CLI's home.
    pub files: Vec<(&'static str, Credential)>,
    pub variables: Environment,
    /// The names of further variables, which the CLI gets from elsewhere.
    pub withheld: Vec<String>,
    /// Every key and token of the login, for redaction.
    pub values: Vec<String>,
    /// The user's files that hold any of them.
    pub sources: Vec<PathBuf>,
    /// The variables of `isolation.env` that this login makes keys of. Tools can read these.
    pub exposed: Vec<String>,
}

/// It is empty for the vendor's own API.
#[derive(Default)]
pub struct Endpoint {
    pub variables: Environment,
    /// In the terms of the CLI's configuration. A key may be among them, so tools must not read them.
    pub settings: toml::Table,
}

/// Where to look for a login.
#[derive(Clone, Copy)]
pub struct LoginSearch<'a> {
    pub options: &'a IsolationOptions,
    /// What the CLI would get without isolation.
    pub env: &'a Environment,
    pub args: &'a [String],
    pub workspace: &'a Path,
    pub is_session: bool,
    pub keychain: Option<&'a Keychain>,
}

pub type FoundLogin<'a> = Pin<Box<dyn Future<Output = Result<Login, IsolationError>> + Send + 'a>>;

impl Secret {
    pub fn add_file(&mut self, name: &'static str, credential: Credential) -> Result<(), IsolationError> {
        self.values.extend(credential.secrets()?);
        self.sources.extend(credential.source().map(PathBuf::from));
        self.files.push((name, credential));
        Ok(())
    }

    /// What the file of that name holds, or null.
    pub fn file(&self, name: &str) -> serde_json::Value {
        self.files.iter().find(|(own, _)| *own == name).map(|(_, credential)| credential.value()).unwrap_or_default()
    }

    pub fn add_variable(&mut self, variable: &Variable) {
        self.variables.set(&variable.name, &variable.value);
        self.values.push(variable.value.clone());
        self.sources.extend(variable.file.clone());
    }

    /// Notes a header or a query parameter, if its name is that of a key.
    pub fn note_field(&mut self, name: &str, value: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let is_key = ["auth", "key", "token", "secret", "cookie"].iter().any(|word| name.contains(word));
        // An API quotes a token without its scheme.
        self.values.extend(value.split_whitespace().last().filter(|_| is_key).map(String::from));
        is_key
    }
}
