//! Turns a login into the headers that the host adds, and a provider that leads the CLI to the route.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use toml::Table;

use super::config::{Config, OPENAI};
use super::provider::{self, at, texts};
use super::{ACCESS_TOKEN, API_KEY, ENDPOINT_VARIABLES, FEDERATION};
use crate::agent::codex::conventions::CONVENTIONS;
use crate::agent::codex::enclosure::PATHS;
use crate::agent::isolation::{Api, DUMMY_KEY, Inside, IsolationError, OPENAI_TOOLS, Secret, Variables, cli_home};
use crate::process::Environment;

const API_URL: &str = "https://api.openai.com/v1";
const CHATGPT_URL: &str = "https://chatgpt.com/backend-api/codex";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The parts of a provider that the host takes over.
const KEPT_OUTSIDE: [&str; 4] = ["env_http_headers", "experimental_bearer_token", "http_headers", "query_params"];
/// With these the CLI itself gets or signs a token.
const NEED_THE_CLI: [&str; 3] = ["auth", "aws", "gateway_oauth"];
const OPENAI_HEADERS: [(&str, &str); 2] =
    [("OpenAI-Organization", "OPENAI_ORGANIZATION"), ("OpenAI-Project", "OPENAI_PROJECT")];

type Headers = Vec<(String, String)>;

/// Also gives the CLI's settings for its endpoint.
pub fn keep_outside(inside: Inside, env: &mut Environment) -> Result<(Api, Table), IsolationError> {
    let Inside { login, search, base_url, .. } = inside;
    let config = Config::read(&cli_home(&CONVENTIONS, search.env), search.args)?;
    let found = [&login.endpoint.variables, &login.secret.variables, &search.options.env];
    let variables = Variables::of(&found.into_iter().flat_map(Environment::iter).collect());
    let (id, mut provider) = (config.provider_id(), config.provider().cloned().unwrap_or_default());
    refuse_what_must_be_inside(&config, &provider, &variables, &login.secret)?;

    let (mut headers, mut usual_url) = (Headers::new(), API_URL);
    let own_key = provider::key_variable(&config).and_then(|name| Some(variables.get(name)?.value.as_str()));
    let own_key = own_key.or_else(|| provider.get("experimental_bearer_token")?.as_str()).map(String::from);
    let stored = login.secret.file(CONVENTIONS.credential_name);
    let key = match own_key {
        None if provider::takes_openai_login(&config) => Some(openai_key(&stored, &mut headers, &mut usual_url)?),
        own => own,
    };
    headers.extend(texts(&provider, "http_headers").map(|(name, value)| (name.to_owned(), value.to_owned())));
    for (header, name) in
        texts(&provider, "env_http_headers").chain(OPENAI_HEADERS.into_iter().filter(|_| id == OPENAI))
    {
        headers.extend(variables.get(name).map(|variable| (header.to_owned(), variable.value.clone())));
        env.remove(name);
    }
    headers.extend(key.iter().map(|key| ("authorization".to_owned(), format!("Bearer {key}"))));
    let named = if id == OPENAI {
        config.text("openai_base_url")
    } else {
        provider.get("base_url").and_then(toml::Value::as_str)
    };
    let mut url = named.filter(|url| !url.is_empty()).unwrap_or(usual_url).to_owned();
    for (name, value) in texts(&provider, "query_params") {
        let separator = if url.contains('?') { '&' } else { '?' };
        url = format!("{url}{separator}{}={}", utf8_percent_encode(name, ESCAPED), utf8_percent_encode(value, ESCAPED));
    }

    [API_KEY, ACCESS_TOKEN].iter().chain(&ENDPOINT_VARIABLES).for_each(|name| env.remove(name));
    if let Some(name) = provider::key_variable(&config) {
        env.set(name, DUMMY_KEY);
    }
    let mut settings =
        Table::from_iter([("model_provider".into(), id.into()), ("openai_base_url".into(), base_url.into())]);
    if id != OPENAI {
        provider.retain(|name, _| !KEPT_OUTSIDE.contains(&name));
        provider.insert("base_url".into(), base_url.into());
        settings.insert("model_providers".into(), Table::from_iter([(id.to_owned(), provider.into())]).into());
    }
    let secrets = key.into_iter().collect();
    Ok((Api { url, paths: &PATHS, headers, secrets, refuse_hosted_tools: |body| OPENAI_TOOLS.refuse(body) }, settings))
}

fn refuse_what_must_be_inside(
    config: &Config,
    provider: &Table,
    variables: &Variables,
    secret: &Secret,
) -> Result<(), IsolationError> {
    let id = config.provider_id();
    let refuse = |what: String, cure: &str| Err(IsolationError::NotOutside { what, cure: cure.to_owned() });
    let is_used = |name: &str| provider::takes_openai_login(config) && provider::key_variable(config) != Some(name);
    if let Some(variable) = variables.among(&[ACCESS_TOKEN, FEDERATION]).find(|it| is_used(&it.name)) {
        return refuse(variable.name.clone(), "unset it, and log in or give CODEX_API_KEY in env");
    }
    let part = NEED_THE_CLI.iter().find(|key| provider.contains_key(**key));
    if part.is_some() || (id != OPENAI && !provider.contains_key("base_url") && !provider::takes_openai_login(config)) {
        let what = part.map_or_else(|| format!("the provider {id:?}"), |key| format!("model_providers.{id}.{key}"));
        return refuse(what, "define a provider with a base_url, and with its key in the variable of env_key");
    }
    // The CLI has to read these files, so commands can too.
    for (file, settings, outranks) in config.system_files() {
        let own = settings.get("model_providers").and_then(|all| all.get(id)?.as_table());
        let text = own.map(Table::to_string).unwrap_or_default();
        if secret.values.iter().any(|key| !key.is_empty() && text.contains(key)) {
            return refuse(format!("a key in {file}"), "commands could read it there, so have it moved to a variable");
        }
        let url = if id == OPENAI { at(settings, "openai_base_url") } else { own.and_then(|own| own.get("base_url")) };
        if outranks && url.is_some() {
            let cure = "it outranks the address of hostrun's proxy, so have it moved to /etc/codex/config.toml";
            return refuse(format!("the endpoint in {file}"), cure);
        }
    }
    Ok(())
}

/// An API key, or the token of a ChatGPT login, which has an endpoint of its own.
fn openai_key(stored: &Value, headers: &mut Headers, url: &mut &str) -> Result<String, IsolationError> {
    let refuse = |what: &str, cure: &str| IsolationError::NotOutside { what: what.into(), cure: cure.into() };
    let (mode, tokens) = (stored["auth_mode"].as_str(), &stored["tokens"]);
    if let Some(key) = stored["OPENAI_API_KEY"].as_str().filter(|_| matches!(mode, None | Some("apikey"))) {
        return Ok(key.to_owned());
    }
    let token = tokens["access_token"].as_str().filter(|_| mode.is_none_or(|mode| mode.starts_with("chatgpt")));
    let token = token.ok_or_else(|| refuse("this kind of auth.json", "log in, or give CODEX_API_KEY in env"))?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    if expiry(token).is_some_and(|end| end < now.as_secs()) {
        return Err(refuse("a ChatGPT token that has expired", "run codex once to renew it"));
    }
    headers.extend(tokens["account_id"].as_str().map(|id| ("chatgpt-account-id".to_owned(), id.to_owned())));
    *url = CHATGPT_URL;
    Ok(token.to_owned())
}

fn expiry(token: &str) -> Option<u64> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_u64()
}
