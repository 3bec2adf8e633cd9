//! One private home as it is put together, and what a process needs in order to run in it.

use std::path::{Path, PathBuf};

use super::home::PrivateHome;
use super::{Boundary, Conventions, Credential, IsolationError, WorkspaceLease};
use crate::process::{Environment, Settings};
use crate::stream::redactor::Redactor;

/// Dropping it deletes the home too, but does not wait.
pub struct Isolation {
    pub boundary: Boundary,
    pub home: PrivateHome,
    pub redactor: Redactor,
    /// For the run's first summary.
    pub warnings: Vec<String>,
    conventions: &'static Conventions,
    cli_home: PathBuf,
    /// Where the sandbox will leave placeholders.
    leased: Vec<PathBuf>,
}

impl Isolation {
    /// `outer` says where temporary folders go.
    pub fn create(
        conventions: &'static Conventions,
        mut boundary: Boundary,
        outer: &Environment,
    ) -> Result<Self, IsolationError> {
        let home = PrivateHome::create(outer, &mut boundary)?;
        let (cli_home, leased) = (home.secret_folder().to_owned(), vec![boundary.workspace.clone()]);
        Ok(Self { boundary, home, redactor: Redactor::default(), warnings: Vec::new(), conventions, cli_home, leased })
    }

    /// By default it is the secret folder.
    pub fn cli_home(&self) -> &Path {
        &self.cli_home
    }

    pub fn set_cli_home(&mut self, folder: PathBuf) {
        self.cli_home = folder;
    }

    /// Copies the credential into `folder`, under the CLI's name for it, and has its secrets redacted from now on.
    pub fn stage(&mut self, credential: &Credential, folder: &Path) -> Result<(), IsolationError> {
        self.redactor.add(credential.secrets().unwrap_or_default());
        credential.stage(&folder.join(self.conventions.credential_name))
    }

    pub fn expect_placeholders_in<'a>(&mut self, folders: impl IntoIterator<Item = &'a Path>) {
        self.leased.extend(folders.into_iter().map(PathBuf::from));
    }

    /// Points `settings` at the home, but for the variables that it has already, and has the home last as long as a
    /// tree that is started with them. Drop the leases once that tree is gone.
    pub fn enter(&self, settings: &mut Settings) -> Result<Vec<WorkspaceLease>, IsolationError> {
        let (home, temp) = (self.home.open_folder("home")?, self.home.open_folder("tmp")?);
        let temps = self.conventions.temp_variables.iter().chain(&["TMPDIR"]).map(|name| (*name, &temp));
        let own = self.conventions.home_variable.map(|name| (name, &self.cli_home));
        for (name, folder) in temps.chain([("HOME", &home)]).chain(own) {
            if settings.env.get(name).is_none() {
                settings.env.append(name, folder);
            }
        }
        settings.folders.extend(self.home.holds());
        self.leased.iter().map(|folder| WorkspaceLease::take(folder)).collect()
    }

    /// Call it once every tree is gone. Returns whether the home is gone too.
    pub async fn close(self) -> bool {
        self.home.close().await
    }
}
