//! The login that `claude /login` has stored: in the keychain, in `.credentials.json` or in `.claude.json`.

use std::path::PathBuf;

use serde_json::json;
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use crate::agent::claude::conventions::{CONVENTIONS, HOME_VARIABLE};
use crate::agent::isolation::{Credential, IsolationError, Keychain, Secret, cli_home, path_in, user_home};
use crate::process::Environment;

/// Where it is set, it takes the place of `CLAUDE_CONFIG_DIR` for the login alone.
pub const STORAGE_VARIABLE: &str = "CLAUDE_SECURESTORAGE_CONFIG_DIR";

const TOKEN_SERVICE: &str = "Claude Code-credentials";
const KEY_SERVICE: &str = "Claude Code";
pub const STATE_FILE: &str = ".claude.json";

/// The file that has `primaryApiKey`.
pub fn state_file(env: &Environment) -> PathBuf {
    let older = cli_home(&CONVENTIONS, env).join(".config.json");
    let folder = path_in(env, HOME_VARIABLE).unwrap_or_else(|| user_home(env));
    if older.exists() { older } else { folder.join(STATE_FILE) }
}

/// Copies both the token and the Console's key, since the CLI chooses between them by the token's scopes.
pub async fn copy(
    secret: &mut Secret,
    env: &Environment,
    keychain: Option<&Keychain>,
    primary_key: Option<&str>,
) -> Result<(), IsolationError> {
    let (mut token, mut key, mut locked) = (None, None, None);
    if let Some(keychain) = keychain {
        match token_in(keychain).await {
            Ok(found) => (token, key) = (found, item(keychain, KEY_SERVICE).await.ok().flatten()),
            // The CLI then uses its files too, as it must over SSH.
            Err(error @ IsolationError::CredentialUnreadable { .. }) => locked = Some(error),
            Err(error) => return Err(error),
        }
    }
    let file = storage(env).unwrap_or_else(|| user_home(env).join(".claude")).join(CONVENTIONS.credential_name);
    if token.is_none() && !matches!(file.try_exists(), Ok(false)) {
        token = Some(Credential::read(&file)?);
    } else if file.exists() {
        secret.sources.push(file.clone());
    }
    if let Some(token) = token {
        secret.add_file(CONVENTIONS.credential_name, token)?;
    }
    let key = key.map(|key| String::from_utf8_lossy(key.trim_ascii()).into_owned());
    if let Some(key) = key.as_deref().or(primary_key) {
        let state = json!({ "primaryApiKey": key }).to_string();
        secret.add_file(STATE_FILE, Credential::from_bytes(state.into(), "primaryApiKey".into())?)?;
    }
    if secret.files.is_empty() {
        return Err(locked.unwrap_or(IsolationError::NoLogin { file, variable: "ANTHROPIC_API_KEY" }));
    }
    Ok(())
}

pub async fn token_in(keychain: &Keychain) -> Result<Option<Credential>, IsolationError> {
    let bytes = item(keychain, TOKEN_SERVICE).await?;
    bytes.map(|bytes| Credential::from_bytes(bytes, "in the keychain".into())).transpose()
}

async fn item(keychain: &Keychain, service: &str) -> Result<Option<Vec<u8>>, IsolationError> {
    let env = keychain.env();
    let is_plain = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let user = ["USER", "LOGNAME"].iter().find_map(|name| env.get(name).filter(|user| !user.is_empty()));
    let account = user.map(|user| user.to_str().filter(is_plain).unwrap_or("claude-code-user"));
    keychain.read(&format!("{service}{}", service_suffix(env)), account).await
}

/// Each folder but the default has items of its own.
fn service_suffix(env: &Environment) -> String {
    let Some(folder) = storage(env) else { return String::new() };
    let digest = Sha256::digest(folder.to_string_lossy().nfc().collect::<String>());
    format!("-{:08x}", u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]))
}

fn storage(env: &Environment) -> Option<PathBuf> {
    path_in(env, if env.get(STORAGE_VARIABLE).is_some() { STORAGE_VARIABLE } else { HOME_VARIABLE })
}
