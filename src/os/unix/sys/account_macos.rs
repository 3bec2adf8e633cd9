//! `posix_spawn` can set no user.

use std::io;

use super::Account;

impl Account {
    /// Why hostrun cannot give a command this account.
    #[expect(clippy::unused_self, clippy::unnecessary_wraps, reason = "as on Linux")]
    pub fn obstacle(self) -> io::Result<Option<&'static str>> {
        Ok(Some("that needs Linux"))
    }
}
