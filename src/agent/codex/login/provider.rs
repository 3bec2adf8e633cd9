//! The login that a model provider has of its own, in the place of OpenAI's.

use toml::{Table, Value};

use super::config::{Config, OPENAI};
use super::{Sources, carry};
use crate::agent::isolation::{IsolationError, Login};

/// Each names a command or a stored token. A command would run outside the sandbox.
const UNCOPYABLE: [&str; 4] = ["auth", "gateway_oauth", "aws.credential_export", "aws.profile"];

/// A provider that is built into Codex, and finds its login by its vendor's rules.
struct Cloud {
    keys: &'static [&'static str],
    /// They point at a login that cannot be copied.
    references: &'static [&'static str],
    details: &'static [&'static str],
    /// A caller who gives any variable that starts so has seen to the login.
    prefix: &'static str,
}

const AWS: Cloud = Cloud {
    keys: &["AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
    references: &["AWS_PROFILE"],
    details: &["AWS_ACCESS_KEY_ID", "AWS_DEFAULT_REGION", "AWS_EC2_METADATA_DISABLED", "AWS_REGION"],
    prefix: "AWS_",
};

const GOOGLE: Cloud = Cloud {
    keys: &[],
    references: &["GOOGLE_APPLICATION_CREDENTIALS"],
    details: &["GOOGLE_CLOUD_LOCATION", "GOOGLE_CLOUD_PROJECT"],
    prefix: "GOOGLE_",
};

pub fn takes_openai_login(config: &Config) -> bool {
    let has = |key| config.provider().and_then(|provider| provider.get(key));
    let has_own = ["env_key", "experimental_bearer_token", "auth"].into_iter().any(|key| has(key).is_some());
    config.provider_id() == OPENAI || (has("requires_openai_auth").and_then(Value::as_bool) == Some(true) && !has_own)
}

pub fn key_variable(config: &Config) -> Option<&str> {
    config.provider()?.get("env_key")?.as_str()
}

/// Adds the provider's keys, headers and regions.
pub fn add(login: &mut Login, config: &Config, sources: &Sources) -> Result<(), IsolationError> {
    let (id, none) = (config.provider_id(), Table::new());
    let (provider, users) = (config.provider().unwrap_or(&none), config.users_provider().unwrap_or(&none));
    let cloud = match id {
        "gcp" => Some(&GOOGLE),
        _ if id.starts_with("amazon-bedrock") || provider.contains_key("aws") => Some(&AWS),
        _ => None,
    };
    if let Some(key) = UNCOPYABLE.iter().find(|key| at(users, key).is_some()) {
        let what = format!("model_providers.{id}.{key} in {}", config.file.display());
        let cure = "use a provider whose key is in a variable, or define this one in args".into();
        return Err(IsolationError::Uncopyable { what, cure });
    }

    let token = provider.get("experimental_bearer_token").and_then(Value::as_str);
    let mut has_key = token.is_some();
    login.secret.values.extend(token.map(String::from));
    for (name, value) in ["http_headers", "query_params"].into_iter().flat_map(|key| texts(provider, key)) {
        has_key |= login.secret.note_field(name, value);
    }
    if has_key && !users.is_empty() {
        login.secret.sources.push(config.file.clone());
    }
    for (header, name) in texts(provider, "env_http_headers") {
        if let Some(variable) = sources.given.get(name) {
            if login.secret.note_field(header, &variable.value) {
                login.secret.exposed.push(name.into());
            }
        } else if let Some(variable) = sources.own.get(name).filter(|_| !sources.given.mentions(name)) {
            login.secret.note_field(header, &variable.value);
            login.secret.variables.set(name, &variable.value);
            login.secret.sources.extend(variable.file.clone());
        }
    }
    if let Some(name) = key_variable(config) {
        match (sources.given.get(name), sources.own.get(name)) {
            (Some(_), _) => login.secret.exposed.push(name.into()),
            (None, Some(key)) if !sources.given.mentions(name) => login.secret.add_variable(key),
            _ => return Err(IsolationError::NoProviderKey { provider: id.into(), variable: name.into() }),
        }
    } else if let Some(cloud) = cloud.filter(|_| token.is_none() && !provider.contains_key("auth")) {
        add_cloud(login, config, sources, cloud)?;
    }
    Ok(())
}

fn add_cloud(login: &mut Login, config: &Config, sources: &Sources, cloud: &Cloud) -> Result<(), IsolationError> {
    let Sources { given, own } = sources;
    carry(login, sources, cloud.details);
    if given.among(cloud.keys).chain(given.among(cloud.references)).next().is_some() {
        return Ok(());
    }
    let keys: Vec<_> = own.among(cloud.keys).collect();
    let is_left_to_caller = !config.is_users_choice() || given.starting_with(cloud.prefix).next().is_some();
    let what = match own.among(cloud.references).next() {
        Some(reference) if keys.is_empty() => reference.to_string(),
        None if keys.is_empty() && !is_left_to_caller => {
            format!("model_provider {:?} in {}", config.provider_id(), config.file.display())
        }
        _ => {
            for key in keys {
                login.secret.add_variable(key);
            }
            return Ok(());
        }
    };
    let key = cloud.keys.first().unwrap_or(&cloud.references[0]);
    Err(IsolationError::Uncopyable {
        what,
        cure: format!("give {key}, or whatever else finds the login, in isolation.env"),
    })
}

pub fn at<'a>(table: &'a Table, dotted: &str) -> Option<&'a Value> {
    let mut keys = dotted.split('.');
    let first = table.get(keys.next()?)?;
    keys.try_fold(first, |value, key| value.get(key))
}

pub fn texts<'a>(provider: &'a Table, key: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let entries = provider.get(key).and_then(Value::as_table).into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
}
