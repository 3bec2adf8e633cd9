//! Refuses a run whose `access` or `isolation` an administrator's configuration of Codex would undo.
//!
//! `codex exec` reports no settings, and takes its prompt before it says anything, so the files are read here.

use std::io::ErrorKind;
use std::path::Path;

use toml::Value;

use super::conventions::system_folder;
use super::isolation::PROFILE;
use super::promise::{ASK_ALWAYS, Enclosed, Promise};
use super::rules;
use crate::agent::isolation::IsolationError;
use crate::agent::options::Access;
use crate::os::{self, Links};

pub const MAX_FILE_BYTES: usize = 1024 * 1024;
const READ_ONLY_PROFILE: &str = ":read-only";
/// Any other mode or profile needs Codex's own sandbox, which cannot start within hostrun's.
const NO_SANDBOX: &str = "danger-full-access";
const NO_SANDBOX_PROFILE: &str = ":danger-full-access";
/// Isolation turns these off.
const FEATURES: [&str; 5] = ["apps", "hooks", "image_generation", "plugins", "shell_snapshot"];

/// Gives the keys of one file that undo the promise.
type Review = fn(&Value, Promise) -> Vec<String>;

pub fn check(promise: Promise) -> Result<(), IsolationError> {
    if promise.is_void() {
        return Ok(());
    }
    let refuse = |what: String| Err(IsolationError::SandboxMissing(promise.broken_by(&what)));
    let reviews: [(&str, Review); 3] =
        [("requirements.toml", requirements), ("managed_config.toml", overrides), ("config.toml", defaults)];
    for (name, review) in reviews {
        let path = system_folder().join(name);
        match read(&path).map(|config| config.map(|config| review(&config, promise)).unwrap_or_default()) {
            Ok(keys) if keys.is_empty() => {}
            Ok(keys) => return refuse(format!("{}: {}", path.display(), keys.join(", "))),
            Err(flaw) => return refuse(format!("{}, which {flaw}", path.display())),
        }
    }
    // `--ignore-rules` spares these. A command that one allows stays in a sandbox that hides paths.
    match rules::first_allowing([system_folder()]).filter(|_| promise.enclosed.map_or(!promise.isolated, |it| it.asks))
    {
        Some(path) => refuse(format!("{}: a rule that allows a command", path.display())),
        None => Ok(()),
    }
}

/// Whether Codex makes requests for approval even where it is told never to.
pub fn forces_requests() -> bool {
    let value = |file: &str, key: &str| read(&system_folder().join(file)).ok()??.get(key).cloned();
    value("requirements.toml", "allowed_approval_policies").as_ref().is_some_and(lacks("never"))
        || value("managed_config.toml", "approval_policy").as_ref().is_some_and(differs_from("never"))
}

fn read(path: &Path) -> Result<Option<Value>, String> {
    match os::read_regular(path, Links::Follow, MAX_FILE_BYTES + 1) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(format!("cannot be read: {error}")),
        Ok(bytes) if bytes.len() > MAX_FILE_BYTES => Err(format!("is larger than {MAX_FILE_BYTES} bytes")),
        // The parser's message would quote the file, which may hold a key.
        Ok(bytes) => toml::from_slice(&bytes).map(|table| Some(Value::Table(table))).map_err(|_| "is not TOML".into()),
    }
}

/// `config.toml` yields to our settings, but its tables are merged with ours.
fn defaults(config: &Value, promise: Promise) -> Vec<String> {
    let mut found = Findings::of(config);
    if promise.isolated {
        found.note("notify", is_set);
        let is_enabled = |server: &Value| server.get("enabled").and_then(Value::as_bool) != Some(false);
        found.note("mcp_servers", |servers| members(servers).any(|(_, server)| is_enabled(server)));
        found.note(&format!("permissions.{PROFILE}"), is_set);
        // That sandbox cannot hide a path, so every command would fail.
        found.note("features.use_legacy_landlock", is_set);
    }
    found.keys
}

/// `managed_config.toml` outranks our settings. Its mode and its reviewer are requirements too.
fn overrides(config: &Value, promise: Promise) -> Vec<String> {
    let mut found = Findings { config, keys: defaults(config, promise) };
    if let Some(Enclosed { asks, has_open_network }) = promise.enclosed {
        found.note("sandbox_mode", differs_from(NO_SANDBOX));
        found.note("default_permissions", differs_from(NO_SANDBOX_PROFILE));
        found.note("approval_policy", |policy| asks && differs_from(ASK_ALWAYS)(policy));
        found.note("approvals_reviewer", |reviewer| asks && differs_from("user")(reviewer));
        // The proxy would refuse every request.
        found.note("web_search", |mode| !has_open_network && differs_from("disabled")(mode));
        return found.keys;
    }
    found.note("approvals_reviewer", differs_from("user"));
    if promise.isolated {
        found.note("sandbox_mode", differs_from("workspace-write"));
        found.note("default_permissions", differs_from(PROFILE));
        found.note("web_search", differs_from("disabled"));
        found.note("projects", |all| members(all).any(|(_, it)| it.get("trust_level").is_some_and(is("trusted"))));
        found.note_what_leaves_the_home();
        found.note_features("features");
    } else if promise.access == Access::Edit {
        found.note("sandbox_workspace_write.writable_roots", is_set);
        found.note("sandbox_workspace_write.network_access", is_set);
        found.note("sandbox_workspace_write.exclude_slash_tmp", |excluded| !is_set(excluded));
    }
    found.keys
}

/// Where `requirements.toml` forbids a setting of ours, Codex goes on with another.
fn requirements(config: &Value, promise: Promise) -> Vec<String> {
    let mut found = Findings::of(config);
    if let Some(Enclosed { asks, .. }) = promise.enclosed {
        found.note("allowed_sandbox_modes", lacks(NO_SANDBOX));
        found.note("allowed_permission_profiles", |allowed| !allowed.get(NO_SANDBOX_PROFILE).is_some_and(is_set));
        found.note("permissions.filesystem.deny_read", is_set);
        found.note("allowed_approval_policies", |allowed| asks && lacks(ASK_ALWAYS)(allowed));
        found.note("allowed_approvals_reviewers", |allowed| asks && lacks("user")(allowed));
        found.note("auto_review.required_on_models", is_set);
        return found.keys;
    }
    // Another reviewer is a model, which can let a command out of the sandbox.
    found.note("allowed_approvals_reviewers", lacks("user"));
    found.note("auto_review.required_on_models", is_set);
    found.note("experimental_network", opens_network);
    if promise.isolated {
        // To Codex our profile is of this mode at every access, since it has a folder to write in.
        found.note("allowed_sandbox_modes", lacks("workspace-write"));
        let forbids = |host: &Value| host.get("allowed_sandbox_modes").is_some_and(lacks("workspace-write"));
        found.note("remote_sandbox_config", |hosts| hosts.as_array().into_iter().flatten().any(forbids));
        found.note("allowed_permission_profiles", |allowed| !allowed.get(PROFILE).is_some_and(is_set));
        found.note(&format!("permissions.{PROFILE}"), is_set);
        found.note("features.use_legacy_landlock", is_set);
        found.note_what_leaves_the_home();
        found.note_features("features");
        found.note_features("feature_requirements");
    } else {
        // With such a list, Codex ignores the sandbox that it is given, and takes a profile.
        let allows_more = |all: &Value| members(all).any(|(name, it)| name != READ_ONLY_PROFILE && is_set(it));
        found.note("allowed_permission_profiles", allows_more);
    }
    found.keys
}

fn opens_network(network: &Value) -> bool {
    let only_denies = |value: &Value| value.is_table() && members(value).all(|(_, it)| is("deny")(it));
    let opens = |(key, value): (&String, &Value)| match key.as_str() {
        "enabled" | "denied_domains" | "managed_allowed_domains_only" | "http_port" | "socks_port" => false,
        _ => is_set(value) && !only_denies(value),
    };
    network.get("enabled").and_then(Value::as_bool) != Some(false) && members(network).any(opens)
}

struct Findings<'a> {
    config: &'a Value,
    keys: Vec<String>,
}

impl<'a> Findings<'a> {
    fn of(config: &'a Value) -> Self {
        Self { config, keys: Vec::new() }
    }

    fn note(&mut self, path: &str, undoes: impl Fn(&Value) -> bool) {
        if path.split('.').try_fold(self.config, |table, key| table.get(key)).is_some_and(undoes) {
            self.keys.push(path.to_owned());
        }
    }

    fn note_features(&mut self, table: &str) {
        for feature in FEATURES {
            self.note(&format!("{table}.{feature}"), is_set);
        }
    }

    fn note_what_leaves_the_home(&mut self) {
        self.note("cli_auth_credentials_store", differs_from("file"));
        self.note("sqlite_home", is_set);
    }
}

fn members(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_table().into_iter().flatten()
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Boolean(set) => *set,
        Value::Array(elements) => !elements.is_empty(),
        Value::Table(members) => !members.is_empty(),
        _ => true,
    }
}

fn is(word: &str) -> impl Fn(&Value) -> bool {
    move |value| value.as_str() == Some(word)
}

fn differs_from(word: &str) -> impl Fn(&Value) -> bool {
    move |value| !is(word)(value)
}

fn lacks(word: &str) -> impl Fn(&Value) -> bool {
    move |list| !list.as_array().into_iter().flatten().any(is(word))
}
