//! Where Claude Code keeps things.

use crate::agent::isolation::Conventions;

pub const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

pub const CONVENTIONS: Conventions = Conventions {
    home_variable: Some(HOME_VARIABLE),
    home_paths: &[".claude", ".claude.json"],
    project_paths: &[".claude", ".mcp.json"],
    credential_name: ".credentials.json",
    key_variables: &[
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_AWS_API_KEY",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
        "ANTHROPIC_IDENTITY_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AZURE_CLIENT_SECRET",
        "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
        "CLAUDE_CODE_OAUTH_REFRESH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
    ],
    // Otherwise the CLI keeps its commands' output in a folder of /tmp that all runs share.
    temp_variables: &["CLAUDE_CODE_TMPDIR"],
};
