//! The envelope that every finding travels in.

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Completeness {
    Complete,
    Partial,
    Unavailable,
}

impl Completeness {
    pub(super) fn of(complete: bool) -> Self {
        if complete { Self::Complete } else { Self::Partial }
    }
}

#[derive(Debug, Serialize)]
pub struct Observation {
    pub id: &'static str,
    pub completeness: Completeness,
    pub data: Value,
}

/// The one observation that both agents give.
pub(super) const NATIVE_CONTROLS: &str = "sevro.host.native-controls";

/// Skill names in the order of their first use.
#[derive(Debug, Default, Serialize)]
pub(super) struct Skills(Vec<String>);

impl Skills {
    pub fn add(&mut self, name: &str) {
        if !self.iter().any(|known| known == name) {
            self.0.push(name.to_owned());
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn primary(&self) -> Option<&str> {
        self.iter().next()
    }
}

impl<'a> FromIterator<&'a str> for Skills {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let mut skills = Self::default();
        names.into_iter().for_each(|name| skills.add(name));
        skills
    }
}

/// The item, if there is exactly one. Evidence that occurs twice proves nothing.
pub(super) fn only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|_| items.next().is_none())
}
