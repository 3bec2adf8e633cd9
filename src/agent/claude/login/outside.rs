//! Turns a login into the headers that the host adds, and a dummy of the same kind for the CLI.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use super::choice::DEFAULT_URL;
use super::managed;
use super::providers::{ANTHROPIC, BASE_URL, CLOUDS, COMPANIONS, HEADERS, HEADERS_HELPER, headers, is_on};
use super::stored::STATE_FILE;
use crate::agent::claude::conventions::CONVENTIONS;
use crate::agent::claude::enclosure::PATHS;
use crate::agent::isolation::{ANTHROPIC_TOOLS, Api, DUMMY_KEY, Inside, IsolationError, Secret, Variables};
use crate::process::Environment;

const API_KEY: &str = "ANTHROPIC_API_KEY";
const GATEWAY_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
const OAUTH_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const CURE: &str = "give ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN or CLAUDE_CODE_OAUTH_TOKEN in env";

pub fn keep_outside(inside: Inside, env: &mut Environment) -> Result<Api, IsolationError> {
    let Inside { login, search, .. } = inside;
    let found = [&login.endpoint.variables, &login.secret.variables, &search.options.env];
    let mut variables = Variables::of(&found.into_iter().flat_map(Environment::iter).collect());
    if add_managed(&mut variables)? {
        // The CLI would otherwise take the endpoint from those settings, and pass the route by.
        env.set("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1");
    }
    let switches: Vec<_> = CLOUDS.iter().filter_map(|cloud| cloud.switch).collect();
    let clouds = variables.among(&switches).filter(|switch| is_on(&switch.value));
    let others = [&ANTHROPIC.urls[1..], &COMPANIONS[1..], ANTHROPIC.references].concat();
    if let Some(variable) = clouds.chain(variables.among(&others)).next() {
        return Err(IsolationError::NotOutside { what: variable.name.clone(), cure: format!("unset it, and {CURE}") });
    }

    let custom: Vec<_> = variables.get(HEADERS).into_iter().flat_map(|variable| headers(&variable.value)).collect();
    let mut keys: Vec<_> = variables.among(ANTHROPIC.keys).map(|key| (key.name.as_str(), key.value.clone())).collect();
    if keys.len() > 1 {
        keys.retain(|(name, _)| *name != OAUTH_TOKEN);
    } else if keys.is_empty() {
        keys.extend(stored_key(&login.secret)?);
    }
    if keys.is_empty() && custom.is_empty() {
        return Err(IsolationError::NotOutside { what: "a credential without a token".into(), cure: CURE.into() });
    }

    [ANTHROPIC.keys, ANTHROPIC.references, ANTHROPIC.urls, &COMPANIONS, &switches]
        .concat()
        .iter()
        .for_each(|name| env.remove(name));
    env.set(BASE_URL, inside.base_url);
    env.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    // The kind of login decides which further headers the CLI sends.
    keys.iter()
        .map(|(name, _)| *name)
        .chain(keys.is_empty().then_some(GATEWAY_TOKEN))
        .for_each(|name| env.set(name, DUMMY_KEY));
    let header = |(name, key): &(&str, String)| match *name {
        API_KEY => ("x-api-key".to_owned(), key.clone()),
        _ => ("authorization".to_owned(), format!("Bearer {key}")),
    };
    // The CLI merges these with its own.
    let (betas, custom): (Vec<_>, Vec<_>) =
        custom.into_iter().partition(|it| it.0.eq_ignore_ascii_case("anthropic-beta"));
    if let Some((name, value)) = betas.last() {
        env.set(HEADERS, format!("{name}: {value}"));
    }
    Ok(Api {
        url: variables.get(BASE_URL).map_or(DEFAULT_URL, |url| &url.value).to_owned(),
        paths: &PATHS,
        headers: keys
            .iter()
            .map(header)
            .chain(custom.iter().map(|&(name, value)| (name.into(), value.into())))
            .collect(),
        secrets: keys.into_iter().map(|(_, key)| key).collect(),
        refuse_hosted_tools: |body| ANTHROPIC_TOOLS.refuse(body),
    })
}

/// Says whether an administrator names the endpoint. The CLI has to read these files, so commands can too.
fn add_managed(variables: &mut Variables) -> Result<bool, IsolationError> {
    let mut secret = Secret::default();
    let managed = managed::read(&mut secret);
    let custom = managed.variables.get(HEADERS).into_iter().flat_map(|variable| headers(&variable.value));
    let has_key_header = custom.into_iter().any(|(name, value)| Secret::default().note_field(name, value));
    let is_login = |name: &&String| {
        ANTHROPIC.keys.contains(&name.as_str()) || *name == BASE_URL || (*name == HEADERS && has_key_header)
    };
    let key = secret.withheld.iter().find(is_login).map(|name| format!("{name} in Claude's managed settings"));
    if let Some(what) = key.or_else(|| managed.describe(&[ANTHROPIC.helpers, &[HEADERS_HELPER]].concat())) {
        let cure = "commands could read it there, so have it moved to the user's settings".into();
        return Err(IsolationError::NotOutside { what, cure });
    }
    for variable in managed.variables.starting_with("") {
        variables.set(&variable.name, &variable.value, variable.file.as_deref());
    }
    Ok(managed.variables.get(BASE_URL).is_some())
}

/// As the CLI chooses: a token that may ask a model, and otherwise the Console's key.
fn stored_key(secret: &Secret) -> Result<Option<(&'static str, String)>, IsolationError> {
    let oauth = &secret.file(CONVENTIONS.credential_name)["claudeAiOauth"];
    let may_ask = oauth["scopes"].as_array().is_some_and(|scopes| scopes.contains(&Value::from("user:inference")));
    let Some(token) = oauth["accessToken"].as_str().filter(|_| may_ask) else {
        return Ok(secret.file(STATE_FILE)["primaryApiKey"].as_str().map(|key| (API_KEY, key.to_owned())));
    };
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    if oauth["expiresAt"].as_u64().is_some_and(|end| u128::from(end) < now.as_millis()) {
        let cure = format!("run claude once to renew it, or give the token of `claude setup-token` in {OAUTH_TOKEN}");
        return Err(IsolationError::NotOutside { what: "a stored token that has expired".into(), cure });
    }
    Ok(Some((OAUTH_TOKEN, token.to_owned())))
}
