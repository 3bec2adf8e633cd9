//! What a run has on disk, and gives up once its tree is gone.

use super::isolation::{Isolation, WorkspaceLease};
use crate::process::PrivateFolder;

#[derive(Default)]
pub struct Belongings {
    pub scratch: Option<PrivateFolder>,
    pub isolation: Option<Isolation>,
    /// For a sandbox that runs without isolation, which has its own.
    pub lease: Option<WorkspaceLease>,
}

impl Belongings {
    /// Returns whether every private folder is gone.
    pub async fn close(self) -> bool {
        drop(self.lease);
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
