//! What to start, and under which limits.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Account, Caller, Environment, FolderHold, Quota, Signal};
use crate::os::{self, Descriptor, Pty};
use crate::sandbox::Confinement;

#[derive(Debug)]
pub struct Command {
    /// A path, or a name to look for on the `PATH` of `settings.env`.
    pub program: OsString,
    /// Default: `program`.
    pub argv0: Option<OsString>,
    pub args: Vec<OsString>,
    /// One for each descriptor, from 0. After the first three, a `Pipe` goes both ways.
    pub stdio: Vec<Stdio>,
    pub settings: Settings,
}

impl Command {
    /// With no stdin, and with stdout and stderr piped.
    pub fn new(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
        settings: Settings,
    ) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        Self {
            program: program.into(),
            argv0: None,
            args,
            stdio: vec![Stdio::Null, Stdio::Pipe, Stdio::Pipe],
            settings,
        }
    }
}

#[derive(Debug)]
pub enum Stdio {
    Null,
    Pipe,
    Given(Descriptor),
}

impl Stdio {
    /// A copy of one of the host's descriptors.
    pub fn inherit(fd: i32) -> io::Result<Self> {
        os::duplicate_blocking(fd).map(Self::Given)
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// Default: the host's.
    pub cwd: Option<PathBuf>,
    pub env: Environment,
    /// Whose user, groups, umask, priority and limits the command gets. Default: the thread that starts it.
    pub caller: Option<Arc<Caller>>,
    /// For the command alone. What contains it stays the caller's, and so out of its reach.
    pub account: Option<Account>,
    /// Its stderr is its stdout, whatever `stdio` has there.
    pub merge_output: bool,
    /// On Windows, the arguments go on the command line without any quoting.
    pub verbatim: bool,
    /// How long a file that is open for writing is waited for. One that was just written is, for as long as a child
    /// that another thread forked has yet to exec.
    pub busy_limit: Duration,
    /// This and the idle limit end with the command.
    pub timeout: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    /// Shared by the clones of these settings, whose trees count together.
    pub quota: Option<Arc<Quota>>,
    /// From `stop_signal` to SIGKILL.
    pub kill_grace: Duration,
    pub stop_signal: Signal,
    pub after_exit: AfterExit,
    /// `None` picks the best that works here.
    pub containment: Option<Containment>,
    pub cgroup: CgroupMode,
    pub sandbox: Option<Confinement>,
    /// The controlling terminal. It replaces stdout, stderr and a null stdin, and is read as stdout. SIGHUP then
    /// comes before `stop_signal`, which an interactive shell ignores.
    pub terminal: Option<Arc<Pty>>,
    /// Stops the tree, as `Reason::Aborted`, for as long as it lives.
    pub cancel: CancellationToken,
    /// Folders that must last until the tree is gone.
    pub folders: Vec<FolderHold>,
}

impl Settings {
    pub const DEFAULT_KILL_GRACE: Duration = Duration::from_secs(2);
    pub const DEFAULT_DRAIN: Duration = Duration::from_secs(1);
}

/// With an empty environment.
impl Default for Settings {
    fn default() -> Self {
        Self {
            cwd: None,
            env: Environment::default(),
            caller: None,
            account: None,
            merge_output: false,
            verbatim: false,
            busy_limit: Duration::from_secs(1),
            timeout: None,
            idle_timeout: None,
            quota: None,
            kill_grace: Self::DEFAULT_KILL_GRACE,
            stop_signal: Signal::TERMINATE,
            after_exit: AfterExit::Drain(Self::DEFAULT_DRAIN),
            containment: None,
            cgroup: CgroupMode::Off,
            sandbox: None,
            terminal: None,
            cancel: CancellationToken::new(),
            folders: Vec::new(),
        }
    }
}

/// What becomes of the rest of the tree when the command has exited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterExit {
    /// It is stopped once it has let go of stdout and stderr, or after this long.
    Drain(Duration),
    /// It lives until it ends or is stopped.
    Linger,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Containment {
    Subreaper,
    ProcessGroup,
    Job,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CgroupMode {
    Off,
    /// Used where a leaf can be made and joined.
    Auto,
    Required,
}
