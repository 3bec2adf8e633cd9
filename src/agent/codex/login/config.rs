//! What Codex's configuration says about a login.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::agent::codex::overrides::{flag_value, merge, settings_in};
use crate::agent::isolation::{IsolationError, Variables, read_settings};

pub const OPENAI: &str = "openai";

const WORDS: [&str; 4] = ["_provider", "base_url", "cli_auth_credentials_store", "forced_"];

/// What goes with any provider.
const ENDPOINT_KEYS: [&str; 6] = [
    "model_provider",
    "oss_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
];

/// The CLI reads these by itself, under isolation too. The first yields to the user's file, and the second to nothing.
const SYSTEM_FILES: [&str; 2] = ["/etc/codex/config.toml", "/etc/codex/managed_config.toml"];

pub struct Config {
    pub file: PathBuf,
    user: Table,
    /// From `args`.
    given: Table,
    effective: Table,
    system: [Table; 2],
}

impl Config {
    pub fn read(home: &Path, args: &[String]) -> Result<Self, IsolationError> {
        let file = home.join("config.toml");
        let (user, mut given) = (read_table(&file)?, settings_in(args));
        let system = SYSTEM_FILES.map(|file| read_table(Path::new(file)).unwrap_or_default());
        let [mut effective, managed] = system.clone();
        merge(&mut effective, user.clone());
        if args.iter().any(|arg| arg == "--oss") {
            let usual = [&given, &effective].into_iter().find_map(|table| table.get("oss_provider")?.as_str());
            let id = flag_value(args, "--local-provider").or(usual).unwrap_or("ollama").to_owned();
            given.insert("model_provider".into(), id.into());
        }
        merge(&mut effective, given.clone());
        merge(&mut effective, managed);
        Ok(Self { file, user, given, effective, system })
    }

    /// Each with its settings, and whether they outrank ours.
    pub fn system_files(&self) -> [(&str, &Table, bool); 2] {
        [0, 1].map(|index| (SYSTEM_FILES[index], &self.system[index], index == 1))
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.effective.get(key)?.as_str()
    }

    pub fn provider_id(&self) -> &str {
        self.text("model_provider").unwrap_or(OPENAI)
    }

    /// Whether the user's file chose the provider, and `args` did not.
    pub fn is_users_choice(&self) -> bool {
        self.user.contains_key("model_provider") && !self.given.contains_key("model_provider")
    }

    pub fn provider(&self) -> Option<&Table> {
        self.provider_in(&self.effective)
    }

    /// The part of it that is in the user's file.
    pub fn users_provider(&self) -> Option<&Table> {
        self.provider_in(&self.user)
    }

    /// Older versions of Codex obey such a profile, and newer ones refuse it.
    pub fn profile_with_endpoint(&self) -> Option<&str> {
        let name = self.user.get("profile")?.as_str()?;
        let profile = self.user.get("profiles")?.get(name)?;
        ENDPOINT_KEYS.iter().any(|key| profile.get(key).is_some()).then_some(name)
    }

    /// What the private home needs of the user's file.
    pub fn endpoint_settings(&self) -> Table {
        let copy = |key: &&str| Some(((*key).to_owned(), self.user.get(*key)?.clone()));
        let mut settings: Table = ENDPOINT_KEYS.iter().filter_map(copy).collect();
        // The provider that it names is left behind.
        if self.given.contains_key("model_provider") {
            settings.remove("model_provider");
        }
        if let Some(provider) = self.users_provider() {
            let providers = Table::from_iter([(self.provider_id().to_owned(), Value::from(provider.clone()))]);
            settings.insert("model_providers".into(), providers.into());
        }
        settings
    }

    fn provider_in<'a>(&self, table: &'a Table) -> Option<&'a Table> {
        table.get("model_providers")?.get(self.provider_id())?.as_table()
    }
}

/// Whether a dotted key is part of the login or its endpoint.
pub fn is_endpoint_key(key: &str) -> bool {
    key.trim().split('.').next().is_some_and(|first| first == "model_providers" || ENDPOINT_KEYS.contains(&first))
}

fn read_table(file: &Path) -> Result<Table, IsolationError> {
    let Some(text) = read_settings(file, &WORDS)? else { return Ok(Table::new()) };
    // The parser's own message quotes the file, which may hold a key.
    text.parse().map_err(|error: toml::de::Error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|byte| *byte == b'\n').count() + 1;
        IsolationError::settings(file, format!("is not TOML (line {line})"))
    })
}

/// Codex lets `.env` in its home outrank its variables, except for its own, and skips a line that it cannot read.
pub fn add_dotenv(variables: &mut Variables, home: &Path) -> Result<(), IsolationError> {
    let file = home.join(".env");
    let text = read_settings(&file, &["="])?.unwrap_or_default();
    for (name, value) in dotenvy::from_read_iter(text.as_bytes()).flatten() {
        if !name.to_ascii_uppercase().starts_with("CODEX_") {
            variables.set(&name, &value, Some(&file));
        }
    }
    Ok(())
}
