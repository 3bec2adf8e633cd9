//! Where Codex keeps things.

use crate::agent::isolation::Conventions;

pub const CONVENTIONS: Conventions = Conventions {
    home_variable: Some("CODEX_HOME"),
    home_paths: &[".codex"],
    project_paths: &[".codex"],
    credential_name: "auth.json",
    key_variables: &["CODEX_ACCESS_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY"],
    temp_variables: &[],
};
