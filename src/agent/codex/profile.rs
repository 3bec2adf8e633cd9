//! The permission profile that shapes Codex's sandbox.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toml::{Table, Value, toml};

use crate::agent::isolation::{Isolation, IsolationError, literal, outermost, resolve, write_private_file};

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
    /// Writes `config.toml` in the CLI's home, after the caller has had its say.
    pub fn install(&self, isolation: &mut Isolation, amend: impl FnOnce(&mut Table)) -> Result<(), IsolationError> {
        let mut config = self.config()?;
        amend(&mut config);
        isolation.expect_placeholders_in(self.pinned());
        write_private_file(&isolation.cli_home().join("config.toml"), config.to_string().as_bytes())
    }

    fn config(&self) -> Result<Table, IsolationError> {
        let base = match self.unlisted {
            Unlisted::Readable => ":root",
            Unlisted::Absent => ":minimal",
        };
        let mut filesystem = Table::from_iter([(base.into(), "read".into())]);
        let readable = self.readable.iter().map(|path| (path.as_path(), "read"));
        let writable = self.writable.iter().map(PathBuf::as_path).chain(self.pinned()).map(|path| (path, "write"));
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

    /// The folders on the way from a writable one down to a hidden or read-only path. The sandbox leaves its
    /// placeholders in these too.
    ///
    /// Each gets a rule of its own, which makes it a mount point. Otherwise one command could rename it, and the
    /// next would find the hidden path under a name that no rule covers.
    fn pinned(&self) -> BTreeSet<&Path> {
        let hidden = outermost(self.hidden);
        let guarded = hidden.into_iter().chain(self.readable.iter().map(PathBuf::as_path));
        let is_movable = |folder: &&Path| self.writable.iter().any(|root| folder.starts_with(root) && folder != root);
        let is_read_only = |folder: &&Path| self.readable.iter().any(|root| folder.starts_with(root));
        guarded
            .flat_map(|path| path.ancestors().skip(1))
            .filter(is_movable)
            .filter(|folder| !is_read_only(folder))
            .collect()
    }
}

/// The folders that must be readable for `binary` to start inside the sandbox, as Codex does for every command.
///
/// npm installs a launcher, with the program in a package beside or below the launcher's own.
pub fn install_roots(binary: &Path) -> Result<Vec<PathBuf>, IsolationError> {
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
