//! Decides whether a command may have another user or group than the host's.

use super::{Settings, StartError};

/// The system would allow more: a change of user after which the tree could not be ended.
pub(super) fn check(settings: &Settings) -> Result<(), StartError> {
    let Some(account) = settings.account.filter(|account| !account.is_the_hosts()) else { return Ok(()) };
    let obstacle = match settings.sandbox {
        // Its hidden folders, its private files and the one user of its namespace are all the host's.
        Some(_) => Some("a sandbox is made for the host's own user and group"),
        None => account.obstacle().map_err(|source| StartError::BadAccount { source })?,
    };
    obstacle.map_or(Ok(()), |why| Err(StartError::NoAccount { why }))
}
