//! An administrator's settings files. The CLI reads them by itself under isolation too, and gives tools their `env`.

use std::path::{Path, PathBuf};

use super::providers::{ANTHROPIC, CLOUDS, headers};
use super::settings::LoginSettings;
use crate::agent::isolation::{Secret, read_settings};

const FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };
const MAX_DROP_INS: usize = 1000;
const SECRET_ENDINGS: [&str; 7] = ["HEADERS", "KEY", "PASSPHRASE", "PASSWORD", "PAT", "SECRET", "TOKEN"];

/// What the files say together. Their keys are added to `secret`, also those that a later file replaces.
pub fn read(secret: &mut Secret) -> LoginSettings {
    let mut settings = LoginSettings::default();
    for file in files() {
        // The CLI passes over a file that it cannot read.
        let Ok(Some(text)) = read_settings(&file, &["{"]) else { continue };
        drop(settings.add_text(&text, &file));
        let own = settings.variables.starting_with("").filter(|variable| variable.file.as_ref() == Some(&file));
        for key in own.filter(|variable| is_secret(&variable.name, &variable.value)) {
            secret.withheld.push(key.name.clone());
            secret.values.push(key.value.clone());
            secret.sources.push(file.clone());
            if key.name.ends_with("HEADERS") {
                headers(&key.value).for_each(|(name, value)| _ = secret.note_field(name, value));
            }
        }
        // The command may be no more than `echo` and the key.
        secret.sources.extend(settings.field("apiKeyHelper").map(|(_, file)| file.to_owned()));
    }
    settings
}

/// Whether a variable holds a provider's key, is named like a key, or is a URL with a password.
pub fn is_secret(name: &str, value: &str) -> bool {
    let is_known = CLOUDS.iter().chain([&ANTHROPIC]).any(|provider| provider.keys.contains(&name));
    let ending = name.rsplit('_').next().unwrap_or_default();
    let is_named_so = SECRET_ENDINGS.iter().any(|word| ending.eq_ignore_ascii_case(word));
    !value.is_empty() && (is_known || is_named_so || value.contains("://") && value.contains('@'))
}

/// Each outranks those before it.
fn files() -> Vec<PathBuf> {
    let entries = Path::new(FOLDER).join("managed-settings.d").read_dir().into_iter().flatten().flatten();
    let counts = |name: &str| !name.starts_with('.') && name.strip_suffix(".json").is_some();
    let drop_ins = entries.filter(|entry| counts(&entry.file_name().to_string_lossy())).take(MAX_DROP_INS);
    let mut files: Vec<_> = drop_ins.map(|entry| entry.path()).collect();
    files.sort();
    files.insert(0, Path::new(FOLDER).join("managed-settings.json"));
    files
}
