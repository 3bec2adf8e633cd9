//! Codex in a private home.

use std::path::{Path, PathBuf};

use toml::{Table, toml};

use super::conventions::CONVENTIONS;
use super::profile::{CodexProfile, Unlisted, install_roots};
use super::{enclosure, login};
use crate::agent::isolation::{
    Conventions, FoundLogin, Inside, IsolatedCli, Isolation, IsolationError, LoginSearch, NAMESPACES, Outside,
    OwnSandbox, SetUp, Store, link, literal,
};
use crate::process::{Environment, Settings, find_program};

pub const PROFILE: &str = "hostrun";

pub struct IsolatedCodex;

impl IsolatedCli for IsolatedCodex {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn own_sandbox(&self) -> Option<&'static dyn OwnSandbox> {
        Some(&Self)
    }

    fn move_inside(&self, inside: Inside, env: &mut Environment) -> Result<Outside, IsolationError> {
        enclosure::move_inside(inside, env).map(Outside::from)
    }

    fn store(&self) -> Option<Store> {
        Some(Store::Files(&enclosure::LAYOUT))
    }

    fn installation(&self, binary: &Path) -> Option<PathBuf> {
        enclosure::installation(binary)
    }
}

impl OwnSandbox for IsolatedCodex {
    fn program_folders(&self, binary: &Path) -> Result<Vec<PathBuf>, IsolationError> {
        // A wrapper script may lie in any folder, such as one above the workspace.
        let is_package = |root: &PathBuf| root.iter().any(|part| part == "node_modules");
        Ok(install_roots(binary)?.into_iter().filter(is_package).collect())
    }

    fn find_login<'a>(&self, search: LoginSearch<'a>) -> FoundLogin<'a> {
        Box::pin(async move { login::find(search) })
    }

    fn set_up(
        &self,
        isolation: &mut Isolation,
        SetUp { conversations, may_edit, login }: SetUp,
    ) -> Result<Environment, IsolationError> {
        let (home, boundary) = (&isolation.home, isolation.boundary.clone());
        // The sandbox starts from a helper in CODEX_HOME, which so cannot be hidden. What is secret is linked from it.
        let (codex_home, state) = (home.open_folder("codex")?, home.make_secret_folder("state")?);
        for name in [CONVENTIONS.credential_name, "config.toml"] {
            link(&codex_home.join(name), &home.secret(name))?;
        }
        link(&codex_home.join(enclosure::LAYOUT.folder), conversations.unwrap_or(&state))?;

        // Not the CLI's own TMPDIR, which it trusts.
        let scratch = home.open_folder("scratch")?;
        let environment = [("TMPDIR".to_owned(), literal(&scratch)?.to_owned())];
        let writable: Vec<_> = [scratch].into_iter().chain(may_edit.then(|| boundary.workspace.clone())).collect();
        let profile = CodexProfile {
            id: PROFILE,
            unlisted: Unlisted::Readable,
            writable: &writable,
            readable: &boundary.read_only(),
            hidden: &boundary.hidden,
            environment: &environment,
        };
        let restrictions = restrictions(literal(&boundary.workspace)?, literal(&state)?);
        let secret_names = login.secret.variables.iter().map(|(name, _)| name.to_string_lossy().into_owned());
        profile.install(isolation, |config| {
            // The CLI's variables are allow-listed already, and its PATH has `apply_patch`.
            config["shell_environment_policy"]["inherit"] = "all".into();
            if let Some(policy) = config["shell_environment_policy"].as_table_mut() {
                policy.insert("exclude".into(), secret_names.collect::<Vec<_>>().into());
            }
            config.extend(login.endpoint.settings.clone());
            config.extend(restrictions);
        })?;
        // Only now, so that the settings have gone into the secret folder.
        isolation.set_cli_home(codex_home);
        Ok(login.endpoint.variables.iter().chain(login.secret.variables.iter()).collect())
    }

    fn sandbox_probe(
        &self,
        binary: &Path,
        settings: &Settings,
    ) -> Result<(PathBuf, Vec<&'static str>), IsolationError> {
        Ok(match find_program("bwrap", settings) {
            // Codex can do without a /proc of its own.
            Ok(bwrap) => (bwrap, NAMESPACES.to_vec()),
            // It brings a bubblewrap too, but asking Codex takes ten times as long.
            Err(_) => (binary.into(), vec!["sandbox", "-P", PROFILE]),
        })
    }
}

fn restrictions(workspace: &str, state: &str) -> Table {
    // Left unsaid, app-server comes to trust the workspace, and starts the MCP servers of its `.codex` unconfined.
    let projects = Table::from_iter([(workspace.into(), toml! { trust_level = "untrusted" }.into())]);
    toml! {
        cli_auth_credentials_store = "file"
        sqlite_home = state
        web_search = "disabled"
        features = { apps = false, hooks = false, image_generation = false, plugins = false, shell_snapshot = false }
        projects = projects
    }
}
