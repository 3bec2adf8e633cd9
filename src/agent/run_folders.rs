//! The folders that a run makes or uses, and gives up once its tree is gone.

use super::isolation::{Isolation, WorkspaceLease};
use crate::os;
use crate::process::PrivateFolder;

#[derive(Default)]
pub struct RunFolders {
    /// On the folders where the CLI's sandbox leaves placeholders.
    pub leases: Vec<WorkspaceLease>,
    pub scratch: Option<PrivateFolder>,
    pub isolation: Option<Isolation>,
}

impl RunFolders {
    /// Returns whether every private folder is gone.
    pub async fn close(self) -> bool {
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
        gone
    }
}
