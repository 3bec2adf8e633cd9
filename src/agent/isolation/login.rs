//! Finds the user's own login, and the homes of the user's CLIs.

use std::path::PathBuf;

use super::{Conventions, Credential, IsolatedCli, IsolationError, IsolationOptions};
use crate::os::account_home;
use crate::process::{Environment, Settings};

pub struct Login {
    /// None is needed for a key that the CLI reads from its variables.
    pub credential: Option<Credential>,
    /// The file that it was read from.
    pub source: Option<PathBuf>,
}

impl Login {
    pub async fn find(
        cli: &dyn IsolatedCli,
        options: &IsolationOptions,
        outer: &Settings,
    ) -> Result<Self, IsolationError> {
        let conventions = cli.conventions();
        let file = match (&options.credential_file, given_keys(conventions, &options.env).pop()) {
            (Some(file), _) => file.clone(),
            (None, Some(key)) => {
                let credential = |login: serde_json::Value| {
                    Credential::from_bytes(login.to_string().into(), "in isolation.env".into())
                };
                return Ok(Self {
                    credential: cli.credential_for_key(&key).map(credential).transpose()?,
                    source: None,
                });
            }
            (None, None) => own_home(conventions, &outer.env).join(conventions.credential_name),
        };
        let (credential, source) = match conventions.keychain_service.filter(|_| cfg!(target_os = "macos")) {
            _ if options.credential_file.is_some() || !matches!(file.try_exists(), Ok(false)) => {
                (Credential::read(&file)?, Some(file))
            }
            Some(service) => (Credential::from_keychain(service, outer).await?, None),
            None => return Err(IsolationError::NoLogin { file, variable: conventions.key_variables[0] }),
        };
        credential.secrets()?;
        Ok(Self { credential: Some(credential), source })
    }
}

pub fn given_keys(conventions: &Conventions, env: &Environment) -> Vec<String> {
    let keys = conventions.key_variables.iter().filter_map(|name| env.get(name)).filter(|key| !key.is_empty());
    keys.map(|key| key.to_string_lossy().into_owned()).collect()
}

/// A CLI's homes, by the run's environment, by the host's and by the user database. Not all exist.
pub fn homes(conventions: &Conventions, env: &Environment) -> Vec<PathBuf> {
    let paths = |name: &str| [env.get(name).map(PathBuf::from), std::env::var_os(name).map(PathBuf::from)];
    let users = paths("HOME").into_iter().chain([account_home()]).flatten();
    let usual = users.flat_map(|home| conventions.home_paths.iter().map(move |name| home.join(name)));
    usual.chain(paths(conventions.home_variable).into_iter().flatten()).collect()
}

fn own_home(conventions: &Conventions, env: &Environment) -> PathBuf {
    let variable = |name| env.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let usual = || variable("HOME").or_else(account_home).unwrap_or_default().join(conventions.home_paths[0]);
    variable(conventions.home_variable).unwrap_or_else(usual)
}
