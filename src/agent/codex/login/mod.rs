//! Finds the login that the user's Codex would use, unless the caller has given another.

mod config;
mod outside;
mod provider;

use std::path::Path;

use config::Config;
pub use config::is_endpoint_key;
pub use outside::keep_outside;
use serde_json::json;

use super::conventions::CONVENTIONS;
use crate::agent::isolation::{Credential, IsolationError, Login, LoginSearch, Secret, Variables, cli_home};

const API_KEY: &str = "CODEX_API_KEY";
const ACCESS_TOKEN: &str = "CODEX_ACCESS_TOKEN";
const FEDERATION: &str = "OPENAI_FEDERATION_RULE_ID";

const ENDPOINT_VARIABLES: [&str; 6] = [
    "CODEX_CA_CERTIFICATE",
    "CODEX_OSS_BASE_URL",
    "CODEX_OSS_PORT",
    "OPENAI_BASE_URL",
    "OPENAI_ORGANIZATION",
    "OPENAI_PROJECT",
];

struct Sources {
    /// `isolation.env`.
    given: Variables,
    own: Variables,
}

pub fn find(search: LoginSearch) -> Result<Login, IsolationError> {
    let LoginSearch { options, env, args, .. } = search;
    let mut login = Login::default();
    // The command line refuses a profile by name, which a search that fails for want of it would forestall.
    if args.iter().any(|arg| arg == "-p" || arg.split('=').next() == Some("--profile")) {
        return Ok(login);
    }
    let home = cli_home(&CONVENTIONS, env);
    let config = Config::read(&home, args)?;
    if let Some(name) = config.profile_with_endpoint() {
        let what = format!("profile {name:?} in {}", config.file.display());
        return Err(IsolationError::Uncopyable { what, cure: "move its provider to the top of that file".into() });
    }
    let mut sources = Sources { given: Variables::of(&options.env), own: Variables::of(env) };
    config::add_dotenv(&mut sources.own, &home)?;

    let is_key_of_provider = |name: &str| provider::key_variable(&config) == Some(name);
    let given_key =
        sources.given.among(&[API_KEY, ACCESS_TOKEN, FEDERATION]).find(|key| !is_key_of_provider(&key.name));
    let given_file = options.credential_file.as_ref().map(|_| "isolation.credentialFile".to_owned());
    let given_login = given_file.or(given_key.map(|key| format!("isolation.env.{}", key.name)));
    let takes_openai_login = provider::takes_openai_login(&config);
    let gives_its_key = provider::key_variable(&config).is_some_and(|name| sources.given.get(name).is_some());
    if let Some(login) =
        given_login.clone().filter(|_| !takes_openai_login && !gives_its_key && config.is_users_choice())
    {
        let endpoint =
            format!("model_provider {:?} in {}, which takes none", config.provider_id(), config.file.display());
        let cure = "add '-c', 'model_provider=openai' to args, or give no such login".into();
        return Err(IsolationError::Mismatch { login, endpoint, cure });
    }

    login.endpoint.settings = config.endpoint_settings();
    carry(&mut login, &sources, &ENDPOINT_VARIABLES);
    provider::add(&mut login, &config, &sources)?;
    if let Some(file) = &options.credential_file {
        login.secret.add_file(CONVENTIONS.credential_name, Credential::read(file)?)?;
    } else if let Some(key) = sources.given.get(API_KEY) {
        add_key(&mut login.secret, &key.value)?;
    } else if takes_openai_login && given_login.is_none() {
        add_own(&mut login.secret, &config, &sources, &home, search.is_session)?;
    }
    Ok(login)
}

fn carry(login: &mut Login, sources: &Sources, names: &[&str]) {
    for variable in sources.own.among(names).filter(|variable| !sources.given.mentions(&variable.name)) {
        login.endpoint.variables.set(&variable.name, &variable.value);
    }
}

/// `codex exec` reads the variable, but `app-server` would call the API without a key.
fn add_key(secret: &mut Secret, key: &str) -> Result<(), IsolationError> {
    let file = json!({ "auth_mode": "apikey", "OPENAI_API_KEY": key }).to_string();
    secret.add_file(CONVENTIONS.credential_name, Credential::from_bytes(file.into(), format!("in {API_KEY}"))?)
}

/// The user's own login to OpenAI, in the CLI's order.
fn add_own(
    secret: &mut Secret,
    config: &Config,
    Sources { given, own }: &Sources,
    home: &Path,
    is_session: bool,
) -> Result<(), IsolationError> {
    let variable = |name| own.get(name).filter(|_| !given.mentions(name));
    let uncopyable = |what| {
        let cure = format!("give isolation.credentialFile or isolation.env.{API_KEY}");
        Err(IsolationError::Uncopyable { what, cure })
    };
    let file = home.join(CONVENTIONS.credential_name);
    let store = config.text("cli_auth_credentials_store").unwrap_or("file");
    // Under the other stores, a file that is still there is a former login's.
    let has_file = matches!(store, "file" | "auto") && !matches!(file.try_exists(), Ok(false));
    let has_stored = has_file || matches!(store, "keyring" | "auto");

    if let Some(rule) = variable(FEDERATION) {
        uncopyable(rule.to_string())
    } else if let Some(key) = variable(API_KEY).filter(|_| !(is_session && has_stored)) {
        add_key(secret, &key.value)
    } else if let Some(token) = variable(ACCESS_TOKEN) {
        secret.add_variable(token);
        Ok(())
    } else if has_file {
        secret.add_file(CONVENTIONS.credential_name, Credential::read(&file)?)
    } else if store == "file" {
        Err(IsolationError::NoLogin { file, variable: API_KEY })
    } else {
        let place = if has_stored { "the keyring" } else { "memory" };
        uncopyable(format!("cli_auth_credentials_store = {store:?}, which Codex keeps in {place}"))
    }
}
