//! The folders that a run makes or uses, and gives up once its tree is gone.

use super::isolation::{Enclosure, Isolation, WorkspaceLease};
use crate::os;
use crate::process::PrivateFolder;
use crate::stream::redactor::Redactor;

#[derive(Default)]
pub struct RunFolders {
    /// On the folders where the CLI's sandbox leaves placeholders.
    pub leases: Vec<WorkspaceLease>,
    pub scratch: Option<PrivateFolder>,
    pub isolation: Option<Isolation>,
    pub enclosure: Option<Enclosure>,
}

impl RunFolders {
    /// It knows the keys of the login.
    pub fn redactor(&self) -> Redactor {
        let enclosed = self.enclosure.as_ref().map(|enclosure| &enclosure.redactor);
        enclosed.or(self.isolation.as_ref().map(|isolation| &isolation.redactor)).cloned().unwrap_or_default()
    }

    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        let enclosed = self.enclosure.iter().flat_map(|enclosure| &enclosure.warnings);
        enclosed.chain(self.isolation.iter().flat_map(|isolation| &isolation.warnings))
    }

    /// Returns whether every private folder is gone.
    pub async fn close(self, session_id: Option<String>) -> bool {
        if !self.leases.is_empty() {
            os::clean_up(move || drop(self.leases)).await;
        }
        let mut gone = true;
        if let Some(scratch) = self.scratch {
            gone &= scratch.close().await;
        }
        if let Some(isolation) = self.isolation {
            gone &= isolation.close().await;
        }
        if let Some(enclosure) = self.enclosure {
            gone &= enclosure.close(session_id).await;
        }
        gone
    }
}
