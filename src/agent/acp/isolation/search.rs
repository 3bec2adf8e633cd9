//! Looks for a key and its endpoint in the caller's variables, and then in the user's variables and files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agent::acp::settings;
use crate::agent::isolation::{IsolationError, LoginSearch, Variables, read_settings};

pub struct Search {
    /// `isolation.env`.
    pub given: Variables,
    /// What the CLI would see without isolation.
    pub own: Variables,
    /// The user's files that may hold a key.
    pub sources: Vec<PathBuf>,
}

/// Where a CLI takes one half of a login from.
#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    /// A setting that outranks the user's variables.
    pub first: Option<&'a str>,
    pub variables: &'a [&'a str],
    /// A setting that they outrank.
    pub last: Option<&'a str>,
}

impl<'a> Place<'a> {
    pub fn variables(variables: &'a [&'a str]) -> Self {
        Self { variables, ..Self::default() }
    }
}

impl Search {
    pub fn new(search: LoginSearch) -> Self {
        Self { given: Variables::of(&search.options.env), own: Variables::of(search.env), sources: Vec::new() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.given.get(name).or(self.own.get(name)).map(|variable| variable.value.as_str())
    }

    /// Sets a variable from a file, which the run's own outrank.
    pub fn add(&mut self, name: &str, value: &str, file: &Path) {
        if !self.own.mentions(name) {
            self.own.set(name, value, Some(file));
        }
    }

    /// A line that cannot be read is skipped, as the CLIs do.
    pub fn add_dotenv(&mut self, file: &Path) -> Result<(), IsolationError> {
        let Some(text) = read_settings(file, &["="])? else { return Ok(()) };
        dotenvy::from_read_iter(text.as_bytes()).flatten().for_each(|(name, value)| self.add(&name, &value, file));
        self.sources.push(file.into());
        Ok(())
    }

    /// Null if the file is missing, or has none of the `words`.
    pub fn settings(&mut self, file: &Path, words: &[&str]) -> Result<Value, IsolationError> {
        let Some(text) = read_settings(file, words)? else { return Ok(Value::Null) };
        self.sources.push(file.into());
        settings::parse(&text).ok_or_else(|| IsolationError::settings(file, "is not a JSON object".to_owned()))
    }

    /// Gives the key and the endpoint. The caller's half of a login is not joined to the half of another.
    pub fn pair(&self, key: Place, url: Place) -> Result<(Option<String>, Option<String>), IsolationError> {
        let given = |place: Place| place.variables.iter().find_map(|name| self.given.get(name));
        let variable = |place: Place| place.variables.iter().find_map(|name| self.own.get(name));
        let own = |place: Place| {
            let found = [place.first, variable(place).map(|it| it.value.as_str()), place.last];
            found.into_iter().flatten().find(|value| !value.is_empty()).map(String::from)
        };
        let (own_key, own_url) = (own(key), own(url));
        // The caller can replace what the run's own `env` has.
        let is_stored = own_key.is_some()
            && !variable(key).is_some_and(|it| it.file.is_none() && Some(&it.value) == own_key.as_ref());
        let mismatch = |login: &str, endpoint: &str, cure: &str| {
            Err(IsolationError::Mismatch { login: login.into(), endpoint: endpoint.into(), cure: cure.into() })
        };
        match (given(key), given(url)) {
            (Some(key), None) if is_stored && own_url.is_some() && own_key.as_ref() != Some(&key.value) => {
                let endpoint = "the endpoint of your settings, which has a key of its own";
                mismatch(&format!("isolation.env.{}", key.name), endpoint, "name its endpoint in isolation.env too")
            }
            (None, Some(url)) if is_stored && own_url.as_ref() != Some(&url.value) => mismatch(
                "of your settings",
                &format!("isolation.env.{}", url.name),
                "give its key in isolation.env too",
            ),
            (key, url) => Ok((key.map(|it| it.value.clone()).or(own_key), url.map(|it| it.value.clone()).or(own_url))),
        }
    }
}

pub fn refusal(what: impl Into<String>, cure: impl Into<String>) -> IsolationError {
    IsolationError::NeedsKey { what: what.into(), cure: cure.into() }
}
