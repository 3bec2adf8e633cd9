//! The settings that turn on Claude Code's sandbox.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::agent::isolation::{IsolationError, literal, outermost};

/// What Claude's tools may not touch. Commands can write the workspace alone, and have no network. Paths are real.
#[derive(Debug, Default)]
pub struct ClaudeSandbox<'a> {
    /// Files and folders that can be neither read nor changed. One of them holds the credential.
    pub hidden: &'a [PathBuf],
    pub read_only: &'a [PathBuf],
    /// The rules for what needs no permission.
    pub allow: &'a [&'a str],
}

impl ClaudeSandbox<'_> {
    /// The value of `--settings`. One mistyped value voids every deny rule in it, so it takes none from a caller.
    ///
    /// A path is denied twice: `sandbox` binds only commands, and `permissions` only the file tools and `@path`.
    pub fn settings(&self) -> Result<Value, IsolationError> {
        let unwritable = [self.hidden, self.read_only].concat();
        let (unreadable, unwritable) = (literals(self.hidden)?, literals(&unwritable)?);
        let reads = unreadable.iter().map(|path| rule("Read", path));
        let edits = unwritable.iter().map(|path| rule("Edit", path));
        Ok(json!({
            // Hooks run outside the sandbox.
            "disableAllHooks": true,
            "sandbox": {
                "enabled": true,
                "failIfUnavailable": true,
                "allowUnsandboxedCommands": false,
                "network": { "allowedDomains": [], "strictAllowlist": true },
                "filesystem": { "denyRead": unreadable, "denyWrite": unwritable },
            },
            "permissions": { "allow": self.allow, "deny": reads.chain(edits).collect::<Vec<_>>() },
        }))
    }
}

fn literals(paths: &[PathBuf]) -> Result<Vec<&str>, IsolationError> {
    outermost(paths).into_iter().map(literal).collect()
}

/// An absolute path takes a second slash: with one, it is relative to the settings file.
fn rule(tool: &str, path: &str) -> String {
    format!("{tool}(/{}/**)", path.replace('(', r"\(").replace(')', r"\)"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parenthesis_does_not_close_its_rule() {
        let (hidden, read_only) = ([PathBuf::from("/a) b")], [PathBuf::from("/c")]);
        let settings = ClaudeSandbox { hidden: &hidden, read_only: &read_only, allow: &[] }.settings().unwrap();
        assert_eq!(settings["permissions"]["deny"], json!([r"Read(//a\) b/**)", r"Edit(//a\) b/**)", "Edit(//c/**)"]));
        assert_eq!(settings["sandbox"]["filesystem"], json!({ "denyRead": ["/a) b"], "denyWrite": ["/a) b", "/c"] }));
    }
}
