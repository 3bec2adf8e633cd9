//! What Gemini will find in its own files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agent::acp::settings::{self, children, entries, path_in, strings};
use crate::agent::adapter::Planning;
use crate::agent::error::AgentError;

pub const SYSTEM_FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/GeminiCli" } else { "/etc/gemini-cli" };

pub struct Settings {
    pub home: PathBuf,
    /// The user's `.gemini`.
    pub folder: PathBuf,
    pub is_trusted: bool,
    /// Each overrules those before it.
    layers: Vec<Value>,
    /// Their folders and manifests.
    pub extensions: Vec<(PathBuf, Value)>,
}

impl Settings {
    pub fn read(run: &Planning) -> Result<Self, AgentError> {
        let env = &run.settings.env;
        let home = path_in(env, "GEMINI_CLI_HOME").unwrap_or_else(|| settings::home(env));
        let folder = run.workspace.join(&home).join(".gemini");
        let system = path_in(env, "GEMINI_CLI_SYSTEM_SETTINGS_PATH");
        let system = system.unwrap_or_else(|| Path::new(SYSTEM_FOLDER).join("settings.json"));
        let defaults = path_in(env, "GEMINI_CLI_SYSTEM_DEFAULTS_PATH");
        let defaults = defaults.unwrap_or_else(|| system.with_file_name("system-defaults.json"));
        let layers = [defaults, folder.join("settings.json"), system].map(|path| settings::read(&path));
        let layers = layers.into_iter().collect::<Result<_, _>>()?;
        let with_manifest =
            |path: PathBuf| Some((path.clone(), settings::read(&path.join("gemini-extension.json")).ok()?));
        let extensions = children(&folder.join("extensions")).into_iter().filter_map(with_manifest).collect();
        let mut found = Self { home, folder, is_trusted: false, layers, extensions };
        found.is_trusted = found.trusts(run)?;
        if found.is_trusted {
            found.layers.insert(2, settings::read(&run.workspace.join(".gemini/settings.json"))?);
        }
        Ok(found)
    }

    /// For a setting that one layer replaces for another.
    pub fn last(&self, pointer: &str) -> &Value {
        self.layers.iter().rev().find_map(|layer| layer.pointer(pointer)).unwrap_or(&Value::Null)
    }

    /// For a list that each layer adds to.
    pub fn all<'a>(&'a self, pointer: &'a str) -> impl Iterator<Item = &'a str> {
        self.layers.iter().filter_map(move |layer| layer.pointer(pointer)).flat_map(strings)
    }

    pub fn servers(&self) -> impl Iterator<Item = (&String, &Value)> {
        let manifests = self.extensions.iter().map(|(_, manifest)| manifest);
        self.layers.iter().chain(manifests).flat_map(|layer| entries(&layer["mcpServers"]))
    }

    pub fn blocks_server(&self, name: &str) -> bool {
        let allowed: Vec<_> = strings(self.last("/mcp/allowed")).collect();
        self.all("/mcp/excluded").any(|it| it == name) || !allowed.is_empty() && !allowed.contains(&name)
    }

    fn trusts(&self, run: &Planning) -> Result<bool, AgentError> {
        let env = &run.settings.env;
        let is = |variable, value| env.get(variable).is_some_and(|it| it == value);
        let skips = run.options.args.iter().any(|arg| arg == "--skip-trust");
        if is("GEMINI_RESTRICTED_MODE", "true") || is("GEMINI_CLI_TRUST_WORKSPACE", "false") && !skips {
            return Ok(false);
        }
        if skips || is("GEMINI_CLI_TRUST_WORKSPACE", "true") || self.last("/security/folderTrust/enabled") == false {
            return Ok(true);
        }
        let list = path_in(env, "GEMINI_CLI_TRUSTED_FOLDERS_PATH");
        let list = settings::read(&list.unwrap_or_else(|| self.folder.join("trustedFolders.json")))?;
        let covering = entries(&list).filter(|(path, level)| {
            let folder = Path::new(path).ancestors().nth(usize::from(*level == "TRUST_PARENT"));
            folder.and_then(|it| it.canonicalize().ok()).is_some_and(|it| run.workspace.starts_with(it))
        });
        Ok(covering.max_by_key(|(path, _)| path.len()).is_some_and(|(_, level)| level != "DO_NOT_TRUST"))
    }
}
