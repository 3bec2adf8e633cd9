//! The permission profile that shapes Codex's sandbox.

use std::path::{Path, PathBuf};

use toml::{Table, Value, toml};

use super::IsolationError;
use super::paths::{literal, outermost, resolve};

/// What commands can read of the paths that a profile does not list.
#[derive(Clone, Copy, Debug)]
pub enum Unlisted {
    Readable,
    /// Only the system's own folders exist: `/bin`, `/etc`, `/usr` and the like.
    Absent,
}

/// What Codex's tools may touch. They have no network. Paths are real.
#[derive(Debug)]
pub struct CodexProfile<'a> {
    pub id: &'a str,
    pub unlisted: Unlisted,
    /// These stay writable inside a hidden folder.
    pub writable: &'a [PathBuf],
    /// These do not stay readable inside a hidden folder.
    pub readable: &'a [PathBuf],
    /// They may overlap. None may hold `CODEX_HOME`, where the sandbox's own helper is.
    pub hidden: &'a [PathBuf],
    /// The whole environment of commands.
    pub environment: &'a [(String, String)],
}

impl CodexProfile<'_> {
    /// The contents of `config.toml`; `to_string` gives its text.
    pub fn config(&self) -> Result<Table, IsolationError> {
        let base = match self.unlisted {
            Unlisted::Readable => ":root",
            Unlisted::Absent => ":minimal",
        };
        let mut filesystem = Table::from_iter([(base.into(), "read".into())]);
        let readable = self.readable.iter().map(|path| (path.as_path(), "read"));
        let writable = self.writable.iter().map(|path| (path.as_path(), "write"));
        let hidden = outermost(self.hidden).into_iter().map(|path| (path, "deny"));
        for (path, access) in readable.chain(writable).chain(hidden) {
            filesystem.insert(literal(path)?.into(), access.into());
        }

        let id = self.id;
        let profile = toml! {
            filesystem = filesystem
            network = { enabled = false }
        };
        let permissions = Table::from_iter([(id.into(), profile.into())]);
        let variables: Table =
            self.environment.iter().map(|(name, value)| (name.clone(), Value::from(&**value))).collect();
        Ok(toml! {
            default_permissions = id
            // A login shell reads /etc/profile, which replaces PATH.
            allow_login_shell = false
            shell_environment_policy = { inherit = "none", set = variables }
            permissions = permissions
        })
    }
}

/// The folders that must be readable for `binary` to start inside the sandbox, as Codex does for every command.
///
/// npm installs a launcher, with the program in a package beside or below the launcher's own.
pub fn codex_install_roots(binary: &Path) -> Result<Vec<PathBuf>, IsolationError> {
    let folder_of = |path: &Path| resolve("binary", path.parent().unwrap_or(path));
    let target = resolve("binary", binary)?;
    let mut roots = vec![folder_of(binary)?, folder_of(&target)?];
    if let Some(scope) = target.ancestors().find(|folder| folder.ends_with("node_modules/@openai")) {
        roots.push(scope.into());
        // pnpm fills the scope with links into its store.
        let packages = scope.read_dir().into_iter().flatten().flatten();
        roots.extend(packages.filter_map(|package| package.path().canonicalize().ok()));
    }
    Ok(outermost(&roots).into_iter().map(Path::to_path_buf).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_variables_stay_data() {
        let sly = "/a\" = \"write\" '#";
        let profile = CodexProfile {
            id: "a.b",
            unlisted: Unlisted::Absent,
            writable: &["/work".into()],
            readable: &[],
            hidden: &[sly.into(), Path::new(sly).join("inner")],
            environment: &[("A".into(), "\"\"\"\n[permissions]".into())],
        };
        let config: Table = profile.config().unwrap().to_string().parse().unwrap();
        let expected = [(":minimal", "read"), ("/work", "write"), (sly, "deny")];
        let expected: Table = expected.into_iter().map(|(path, access)| (path.into(), access.into())).collect();
        assert_eq!(config["permissions"]["a.b"]["filesystem"], expected.into());
        assert_eq!(config["shell_environment_policy"]["set"]["A"].as_str(), Some("\"\"\"\n[permissions]"));
    }
}
