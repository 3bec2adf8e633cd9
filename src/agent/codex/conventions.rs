//! Where Codex keeps things.

use std::path::PathBuf;

use crate::agent::adapter::Planning;
use crate::agent::isolation::{Conventions, cli_home, path_in};
use crate::os;

pub const CONVENTIONS: Conventions = Conventions {
    home_variable: Some("CODEX_HOME"),
    home_paths: &[".codex"],
    project_paths: &[".codex"],
    credential_name: "auth.json",
    key_variables: &["CODEX_ACCESS_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY"],
    temp_variables: &[],
};

/// The run's `CODEX_HOME`. On Windows, Codex asks the system for the user's folder, whatever the variables say.
pub fn home(run: &Planning) -> PathBuf {
    let env = &run.settings.env;
    let ignores_variables = cfg!(windows) && CONVENTIONS.home_variable.and_then(|name| path_in(env, name)).is_none();
    let by_account = ignores_variables.then(os::account_home).flatten().map(|user| user.join(".codex"));
    run.workspace.join(by_account.unwrap_or_else(|| cli_home(&CONVENTIONS, env)))
}

/// Where an administrator configures it.
pub fn system_folder() -> PathBuf {
    if cfg!(windows) {
        PathBuf::from(std::env::var_os("ProgramData").unwrap_or_else(|| r"C:\ProgramData".into())).join(r"OpenAI\Codex")
    } else {
        "/etc/codex".into()
    }
}
