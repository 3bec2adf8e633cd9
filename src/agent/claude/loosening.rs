//! Which of Claude's settings undo ours. Each function gives their names, and never a value, which may be secret.

use super::login::is_secret;
use crate::events::{MAX_NAME_BYTES, clip};
use crate::json::Json;

/// Isolation sets these, and needs them to stay so.
const PINNED: [(&str, bool); 5] = [
    ("disableAllHooks", true),
    ("sandbox.enabled", true),
    ("sandbox.failIfUnavailable", true),
    ("sandbox.allowUnsandboxedCommands", false),
    ("sandbox.network.strictAllowlist", true),
];

/// The keys of `sandbox` that open nothing, or are judged by their value. Any other is taken to open something.
const SANDBOX_KEYS: [&str; 23] = [
    "allowManagedExcludedCommandsOnly",
    "autoAllowBashIfSandboxed",
    "bwrapPath",
    "credentials",
    "enabledPlatforms",
    "filesystem",
    "filesystem.allowManagedReadPathsOnly",
    "filesystem.ask",
    "filesystem.deny",
    "filesystem.denyRead",
    "filesystem.denyWrite",
    "ignoreViolations",
    "limits",
    "network",
    "network.allowManagedDomainsOnly",
    "network.ask",
    "network.covers",
    "network.deniedDomains",
    "network.deny",
    "network.tlsTerminate",
    "network.trustGitOverSsh",
    "ripgrep",
    "socatPath",
];

/// These open something on macOS alone, and one policy often serves both systems.
const MACOS_KEYS: [&str; 7] = [
    "allowAppleEvents",
    "allowNewRepositories",
    "enableWeakerNetworkIsolation",
    "network.allowLocalBinding",
    "network.allowLocalPorts",
    "network.allowMachLookup",
    "network.allowUnixSockets",
];

/// The sandbox takes its writable paths and its domains from such allow rules too.
const WIDENING_RULES: [&str; 5] = ["Edit(", "MultiEdit(", "NotebookEdit(", "Write(", "WebFetch("];

const PRIVATE_HOME_VARIABLES: [&str; 4] = ["CLAUDE_CODE_TMPDIR", "CLAUDE_CONFIG_DIR", "HOME", "TMPDIR"];

/// What voids the ask rule that brings every call to us.
pub fn of_asking(effective: Json, managed: Json) -> Vec<String> {
    let mut found = set_among(managed, &["allowManagedPermissionRulesOnly"]);
    if !any_element(at(effective, "permissions.ask"), |rule| rule.is("*")) {
        found.push("permissions.ask".to_owned());
    }
    found
}

/// What runs a command in spite of that rule.
pub fn of_commands(effective: Json) -> Vec<String> {
    let has_sandbox =
        is_set(at(effective, "sandbox.enabled")) || at(effective, "sandbox.network.covers").is("everything");
    if has_sandbox { set_among(effective, &["sandbox.autoAllowBashIfSandboxed"]) } else { Vec::new() }
}

/// The keys that a policy gives to commands too. Those of a policy in a file have been withheld by now.
pub fn exposed_keys(effective: Json, managed: Json) -> Vec<String> {
    let (mut found, withheld) = (Vec::new(), at(effective, "sandbox.credentials.envVars"));
    at(managed, "env").for_each_entry(|name, value| {
        if value.text().is_some_and(|value| is_secret(&name, &value))
            && !any_element(withheld, |variable| at(variable, "name").is(&name))
        {
            found.push(clip(&name, MAX_NAME_BYTES).to_owned());
        }
    });
    found
}

/// Nothing can open hostrun's sandbox. But Claude's own cannot start within it, so every command would fail.
pub fn of_enclosure(effective: Json) -> Vec<String> {
    let platforms = at(effective, "sandbox.enabledPlatforms");
    let applies = !platforms.is_array() || any_element(platforms, |platform| platform.is(std::env::consts::OS));
    if applies { set_among(effective, &["sandbox.enabled"]) } else { Vec::new() }
}

pub fn of_isolation(effective: Json, managed: Json) -> Vec<String> {
    let unpinned = PINNED.iter().filter(|(path, value)| at(effective, path).bool() != Some(*value));
    let mut found: Vec<_> = unpinned.map(|(path, _)| (*path).to_owned()).collect();
    for section in ["sandbox", "sandbox.filesystem", "sandbox.network"] {
        at(effective, section).for_each_entry(|key, value| {
            let path = format!("{section}.{}", clip(&key, MAX_NAME_BYTES));
            if is_set(value) && opens_sandbox(&path, value) {
                found.push(path);
            }
        });
    }
    found.extend(set_among(effective, &["permissions.additionalDirectories", "autoMemoryEnabled"]));
    let widens = |rule: Json| rule.text().is_some_and(|rule| WIDENING_RULES.iter().any(|it| rule.starts_with(it)));
    if any_element(at(effective, "permissions.allow"), widens) {
        found.push("permissions.allow".to_owned());
    }
    // An administrator's hooks, and those of their plugins, run outside the sandbox unless they disable them too.
    if at(managed, "disableAllHooks").bool() != Some(true) {
        found.extend(set_among(managed, &["hooks", "enabledPlugins"]));
    }
    let moved = set_among(at(managed, "env"), &PRIVATE_HOME_VARIABLES);
    found.extend(moved.iter().map(|name| format!("env.{name}")));
    found
}

fn opens_sandbox(path: &str, value: Json) -> bool {
    match path.trim_start_matches("sandbox.") {
        "limits" => cfg!(target_os = "macos") && !value.is("all"),
        "enabledPlatforms" => !any_element(value, |platform| platform.is(std::env::consts::OS)),
        key if MACOS_KEYS.contains(&key) => cfg!(target_os = "macos"),
        key => !SANDBOX_KEYS.contains(&key) && !PINNED.iter().any(|(pinned, _)| *pinned == path),
    }
}

fn set_among(settings: Json, paths: &[&str]) -> Vec<String> {
    paths.iter().filter(|path| is_set(at(settings, path))).map(|path| (*path).to_owned()).collect()
}

/// The value at a dotted path.
pub fn at<'a>(settings: Json<'a>, path: &str) -> Json<'a> {
    path.split('.').fold(settings, |object, wanted| {
        let mut found = Json::default();
        object.for_each_entry(|key, value| {
            if key == wanted {
                found = value;
            }
        });
        found
    })
}

/// It is not absent, false or empty, nor an object of such values.
pub fn is_set(value: Json) -> bool {
    let is_plainly_set = |value: Json| {
        if value.is_array() { any_element(value, |_| true) } else { !value.is_nullish() && value.bool() != Some(false) }
    };
    let mut any_member = false;
    value.for_each_entry(|_, member| any_member |= is_plainly_set(member));
    if value.is_object() { any_member } else { is_plainly_set(value) }
}

pub fn any_element(array: Json, matches: impl Fn(Json) -> bool) -> bool {
    let mut found = false;
    array.for_each_element(|element| found |= matches(element));
    found
}
