//! The keychain of macOS.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::IsolationError;
use super::credential::MAX_CREDENTIAL_BYTES;
use crate::process::{Command, Environment, Settings, run};
use crate::stream::capture::{Capture, Overflow};

/// A locked keychain asks for its password, and waits.
const KEYCHAIN_LIMIT: Duration = Duration::from_secs(10);

const NO_SUCH_ITEM: i32 = 44;

pub struct Keychain {
    program: PathBuf,
    settings: Settings,
}

impl Keychain {
    /// That of the user whom `settings.env` names, on macOS alone.
    pub fn of_system(settings: &Settings) -> Option<Self> {
        cfg!(target_os = "macos").then(|| Self::new("/usr/bin/security".into(), settings))
    }

    pub fn new(program: PathBuf, settings: &Settings) -> Self {
        let settings = Settings { timeout: Some(KEYCHAIN_LIMIT), kill_grace: Duration::ZERO, ..settings.clone() };
        Self { program, settings }
    }

    pub fn env(&self) -> &Environment {
        &self.settings.env
    }

    /// `None` if there is no such item.
    pub async fn read(&self, service: &str, account: Option<&str>) -> Result<Option<Vec<u8>>, IsolationError> {
        let account = account.into_iter().flat_map(|account| ["-a", account]);
        let args: Vec<_> = ["find-generic-password", "-s", service, "-w"].into_iter().chain(account).collect();
        let captures = [(); 2].map(|()| Capture::new(MAX_CREDENTIAL_BYTES + 1, Overflow::Head));
        let cause = match run(Command::new(&self.program, args, self.settings.clone()), None, captures).await {
            Ok(ran) if ran.exit.ok() => return Ok(Some(ran.stdout.bytes)),
            Ok(ran) if ran.exit.status.code == Some(NO_SUCH_ITEM) => return Ok(None),
            Ok(_) => io::Error::other("the keychain is locked, or access to it was refused"),
            Err(error) => io::Error::other(error),
        };
        Err(IsolationError::CredentialUnreadable { origin: format!("{service:?} in the keychain"), cause })
    }
}
