//! The variables that a user's CLI would see, each with the place that sets it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::process::Environment;

/// Prints as its name and place, and never its value.
pub struct Variable {
    pub name: String,
    pub value: String,
    /// `None` for the run's `env`.
    pub file: Option<PathBuf>,
}

impl fmt::Display for Variable {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.file {
            Some(file) => write!(formatter, "{} in {}", self.name, file.display()),
            None => write!(formatter, "{} in the run's env", self.name),
        }
    }
}

#[derive(Default)]
pub struct Variables(BTreeMap<String, Variable>);

impl Variables {
    pub fn of(env: &Environment) -> Self {
        let mut variables = Self::default();
        for (name, value) in env.iter() {
            variables.set(&name.to_string_lossy(), &value.to_string_lossy(), None);
        }
        variables
    }

    pub fn set(&mut self, name: &str, value: &str, file: Option<&Path>) {
        self.0.insert(name.into(), Variable { name: name.into(), value: value.into(), file: file.map(PathBuf::from) });
    }

    /// Whether it is set, if only to nothing.
    pub fn mentions(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.0.get(name).filter(|variable| !variable.value.is_empty())
    }

    /// Those of `names` that are set, in that order.
    pub fn among<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a Variable> {
        names.iter().filter_map(|name| self.get(name))
    }

    pub fn starting_with<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a Variable> {
        self.0.values().filter(move |variable| variable.name.starts_with(prefix) && !variable.value.is_empty())
    }
}
