//! Copilot has no way to ignore the approvals that the user has saved, other than a home without them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::agent::adapter::Planning;
use crate::agent::error::AgentError;
use crate::os::{self, Links};

const APPROVALS: &str = "permissions-config.json";
const SETTINGS: [&str; 2] = ["settings.json", "config.json"];
const URL_KEYS: [&str; 2] = ["\"allowedUrls\"", "\"allowed_urls\""];
const MAX_SETTINGS_BYTES: usize = 16 * 1024 * 1024;
/// It would make these in the stand-in, if the user's home had none yet.
const FOLDERS: [&str; 2] = ["session-state", "logs"];

pub fn find(run: &Planning) -> PathBuf {
    let variable = |name| run.settings.env.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let usual = || variable(os::HOME_VARIABLE).or_else(os::account_home).unwrap_or_default().join(".copilot");
    run.workspace.join(variable("COPILOT_HOME").unwrap_or_else(usual))
}

/// If there are any, the run gets a stand-in for `home`, with a link to each of its other entries.
pub fn hide_approvals(home: &Path, run: &mut Planning) -> Result<(), AgentError> {
    let changed: Vec<_> = SETTINGS.iter().filter_map(|&name| Some((name, without_urls(&home.join(name))?))).collect();
    if changed.is_empty() && !home.join(APPROVALS).exists() {
        return Ok(());
    }
    let stand_in = run.scratch()?.join("home");
    furnish(&stand_in, home, &changed).map_err(|source| AgentError::File {
        action: "mirror",
        path: home.to_owned(),
        source,
    })?;
    run.settings.env.set("COPILOT_HOME", stand_in);
    Ok(())
}

/// `None` if the file allows none. It may have comments, so the key is renamed in its text.
fn without_urls(path: &Path) -> Option<String> {
    let text = String::from_utf8_lossy(&os::read_regular(path, Links::Follow, MAX_SETTINGS_BYTES).ok()?).into_owned();
    let changed = URL_KEYS.iter().fold(text.clone(), |text, key| text.replace(key, "\"ignoredUrls\""));
    (changed != text).then_some(changed)
}

fn furnish(stand_in: &Path, home: &Path, changed: &[(&str, String)]) -> io::Result<()> {
    os::private_folder().create(stand_in)?;
    FOLDERS.iter().try_for_each(|name| os::private_folder().recursive(true).create(home.join(name)))?;
    for entry in fs::read_dir(home)? {
        let name = entry?.file_name();
        match changed.iter().find(|(it, _)| name == *it) {
            Some((_, text)) => fs::write(stand_in.join(name), text)?,
            None if name == APPROVALS => {}
            None => os::symlink(home.join(&name), stand_in.join(name))?,
        }
    }
    Ok(())
}
