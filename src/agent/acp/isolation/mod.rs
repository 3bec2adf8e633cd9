//! What the agents have in common within hostrun's sandbox. None has a sandbox of its own that hostrun uses.

mod search;
mod wire;

use std::path::Path;

pub use search::{Place, Search, refusal};
use serde_json::Value;
pub use wire::{Upstream, Wire};

use crate::agent::isolation::{
    Conventions, Inside, IsolatedCli, IsolationError, Outside, Store, create_private_folder, write_private_file,
};
use crate::process::Environment;

pub struct Enclosed {
    pub conventions: Conventions,
    pub store: Option<Store>,
    /// These would lead it out of its private home.
    pub moving_variables: &'static [&'static str],
    /// Where its key is to be given, if it has no file for `credentialFile` to replace.
    pub place_of_key: Option<&'static str>,
    pub move_inside: fn(Inside, &mut Environment) -> Result<Outside, IsolationError>,
}

/// What `Conventions` has for an agent of which nothing is known.
pub const NO_CONVENTIONS: Conventions = Conventions {
    home_variable: None,
    home_paths: &[],
    project_paths: &[],
    credential_name: "",
    key_variables: &[],
    temp_variables: &[],
};

impl IsolatedCli for Enclosed {
    fn conventions(&self) -> &Conventions {
        &self.conventions
    }

    fn move_inside(&self, inside: Inside, env: &mut Environment) -> Result<Outside, IsolationError> {
        let options = inside.search.options;
        if let Some(place) = self.place_of_key.filter(|_| options.credential_file.is_some()) {
            return Err(IsolationError::NoCredentialFile(place));
        }
        if let Some(name) = self.moving_variables.iter().find(|name| options.env.get(name).is_some()) {
            return Err(IsolationError::ReservedVariable(name));
        }
        self.moving_variables.iter().for_each(|name| env.remove(name));
        (self.move_inside)(inside, env)
    }

    fn store(&self) -> Option<Store> {
        self.store
    }
}

pub fn write_json(file: &Path, value: &Value) -> Result<(), IsolationError> {
    file.parent().map(create_private_folder).transpose()?;
    write_private_file(file, value.to_string().as_bytes())
}

/// `<id>` or `<id>.jsonl`.
pub fn uuid_in(name: &std::ffi::OsStr) -> Option<&str> {
    let name = name.to_str()?;
    Some(name.strip_suffix(".jsonl").unwrap_or(name)).filter(|id| uuid::Uuid::try_parse(id).is_ok())
}
