//! A place where a keeper waits between the trees of one owner, since starting it is a third of a short command's time.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::keeper::Keeper;
use crate::process::sys::Privileges;

/// Holds one keeper.
#[derive(Clone, Debug, Default)]
pub struct SpareKeeper(Arc<Mutex<Option<(Keeper, Privileges)>>>);

impl SpareKeeper {
    /// Returns when the keeper is gone. The owner's trees must have ended.
    pub async fn dismiss(&self) {
        let spare = self.lock().take();
        if let Some((mut keeper, _)) = spare {
            keeper.dismiss().await;
        }
    }

    /// A command must never get privileges that the host has given up since its keeper started.
    pub(super) async fn take(&self, now: &Privileges) -> Option<Keeper> {
        let (mut keeper, then) = self.lock().take()?;
        if then == *now {
            return Some(keeper);
        }
        keeper.dismiss().await;
        None
    }

    /// Gives the keeper back if the place is taken.
    pub(super) fn offer(&self, keeper: Keeper, privileges: Privileges) -> Option<Keeper> {
        let mut spare = self.lock();
        if spare.is_some() {
            return Some(keeper);
        }
        *spare = Some((keeper, privileges));
        None
    }

    fn lock(&self) -> MutexGuard<'_, Option<(Keeper, Privileges)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
