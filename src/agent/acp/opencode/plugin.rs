//! Has opencode load `plugin.mjs`, after the user's own plugins.

use std::collections::BTreeMap;

use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use crate::agent::acp::profile::Start;
use crate::agent::error::AgentError;

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
pub const PASSWORD: &str = "OPENCODE_SERVER_PASSWORD";

/// Before it loads any plugin, opencode installs a package that ours does not need. Offline, it would try for over a
/// minute.
const IMPATIENCE: [(&str, &str); 2] = [("npm_config_fetch_retries", "0"), ("npm_config_fetch_timeout", "15000")];

pub fn install(start: &mut Start) -> Result<(), AgentError> {
    let instructions = start.run.options.instructions.as_ref();
    let instructions = instructions.map(|text| start.run.write_file("instructions.md", text.as_bytes())).transpose()?;
    let given = |name| start.run.settings.env.get(name).map(|value| value.to_string_lossy().into_owned());
    let restore: BTreeMap<_, _> =
        IMPATIENCE.iter().map(|it| it.0).chain([CONFIG, PASSWORD]).map(|name| (name, given(name))).collect();
    let settings = json!({
        "mustAsk": start.must_ask(),
        "servers": start.servers.keys().collect::<Vec<_>>(),
        "instructions": instructions.as_slice(),
        "restore": restore,
    });
    let source = include_str!("plugin.mjs").replace("'SETTINGS'", &json!(settings.to_string()).to_string());
    let path = start.run.write_file("plugin.mjs", source.as_bytes())?;
    let config = with_plugin(restore[CONFIG].as_deref().unwrap_or_default(), &path)
        .map_err(|cause| AgentError::Unsupported(format!("{CONFIG} must be a plain JSON object: {cause}")))?;
    let env = &mut start.run.settings.env;
    env.set(CONFIG, config);
    for (name, value) in IMPATIENCE {
        env.set(name, value);
    }
    Ok(())
}

/// The order of the user's rules matters, so their text is kept.
fn with_plugin(config: &str, path: &str) -> serde_json::Result<String> {
    let config = Some(config.trim_start_matches('\u{feff}').trim()).filter(|text| !text.is_empty());
    let mut fields: BTreeMap<String, Box<RawValue>> = serde_json::from_str(config.unwrap_or("{}"))?;
    let mut plugins: Vec<Box<RawValue>> = serde_json::from_str(fields.get("plugin").map_or("[]", |list| list.get()))?;
    // opencode expands `{env:…}` and `{file:…}` before it parses.
    plugins.push(RawValue::from_string(json!(path).to_string().replace('{', r"\u007b"))?);
    fields.insert("plugin".to_owned(), to_raw_value(&plugins)?);
    serde_json::to_string(&fields)
}
