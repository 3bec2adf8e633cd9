//! The two ways in which CLIs keep their conversations.

use std::io;
use std::path::{Path, PathBuf};

use super::conversations::Conversations;
use super::database::Database;
use super::{IsolationError, Layout};

#[derive(Clone, Copy)]
pub enum Store {
    Files(&'static Layout),
    /// Its files in the CLI's home: the database, and then its log.
    Database(&'static [&'static str]),
}

/// A conversation that is within an enclosure.
pub enum Carried {
    Files(Conversations),
    Database(Database),
}

impl Store {
    pub(super) fn open(
        self,
        state: PathBuf,
        cli_home: &Path,
        resume: Option<&str>,
        forks: bool,
    ) -> Result<Carried, IsolationError> {
        match self {
            Self::Files(layout) => {
                Conversations::open(layout, state, cli_home.join(layout.folder), resume, forks).map(Carried::Files)
            }
            Self::Database(files) => Database::open(files, state.clone(), cli_home.into(), resume, forks)
                .map(Carried::Database)
                .map_err(|cause| IsolationError::Unresolved { role: "stateDir", path: state, cause }),
        }
    }
}

impl Carried {
    /// `id` is what the CLI has called it.
    pub fn save(self, id: Option<&str>) -> io::Result<()> {
        match self {
            Self::Files(conversations) => conversations.save(),
            Self::Database(database) => database.save(id),
        }
    }
}
