//! A process that deletes a folder when nobody holds its lifeline any more, even if the host was killed.

use std::io;
use std::path::Path;
use std::sync::{Arc, Weak};

use super::environment::Environment;
use super::pipe::{Descriptor, open_null};
use super::sys::{self, Process, Spawn};

/// It waits inside the folder, which Windows then lets nobody rename or replace. A file cannot be deleted until the
/// dying tree has closed it, so there are ten tries, and `ping` is the one way to wait a second without a console.
/// Delayed expansion keeps each path text, and `rd` follows no link.
const GUARD: &str = concat!(
    r#"cmd.exe /d /e:ON /v:ON /s /c "cd /d "!FOLDER!" & set /p _= & cd /d "!SYSTEM!" & for /l %i in (1,1,10) do "#,
    r#"(rd /s /q "!FOLDER!" & (if not exist "!FOLDER!" exit) & .\ping.exe -n 2 127.0.0.1)""#,
);

#[derive(Debug)]
pub struct FolderGuard {
    process: Process,
    lifeline: Arc<Descriptor>,
}

impl FolderGuard {
    /// `folder` has no links in it. No tree outlasts the host, so a secret one needs nothing more.
    pub fn arm(folder: &Path, _secret: bool) -> io::Result<Self> {
        let (system, (watched, lifeline)) = (sys::system_folder()?, io::pipe()?);
        let process = sys::spawn(&Spawn {
            file: &system.join("cmd.exe"),
            line: GUARD,
            env: &Environment::from_iter([("FOLDER", folder), ("SYSTEM", &system)]),
            // Its console may keep the folder in which it starts, and that could then not be deleted.
            cwd: Some(&system),
            stdio: &[watched.into(), open_null()?, open_null()?],
            job: None,
        })?;
        Ok(Self { process, lifeline: Arc::new(lifeline.into()) })
    }

    /// A tree that keeps it open keeps the folder.
    pub fn lifeline(&self) -> Weak<Descriptor> {
        Arc::downgrade(&self.lifeline)
    }

    /// Returns when the guard has ended.
    pub async fn release(self) {
        drop(self.lifeline);
        self.process.ended().await;
    }
}
