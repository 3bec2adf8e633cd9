//! Signals, by name and by number.

use std::fmt;

use nix::sys::signal::SigSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(pub(super) i32);

impl Signal {
    pub(crate) const HANG_UP: Self = Self(libc::SIGHUP);
    pub const KILL: Self = Self(libc::SIGKILL);
    pub const TERMINATE: Self = Self(libc::SIGTERM);
    pub(crate) const CONTINUE: Self = Self(libc::SIGCONT);
    pub(crate) const STOP: Self = Self(libc::SIGSTOP);

    const HIGHEST: i32 = if cfg!(target_os = "linux") { 64 } else { 31 };

    /// From a name such as `SIGTERM`.
    pub fn named(name: &str) -> Option<Self> {
        name.parse::<nix::sys::signal::Signal>().ok().map(|signal| Self(signal as i32))
    }

    pub fn numbered(number: i32) -> Option<Self> {
        (1..=Self::HIGHEST).contains(&number).then_some(Self(number))
    }

    pub fn number(self) -> i32 {
        self.0
    }
}

/// A real-time signal has no name of its own, and shows as `SIG34`.
impl fmt::Display for Signal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match nix::sys::signal::Signal::try_from(self.0) {
            Ok(known) => formatter.write_str(known.as_str()),
            Err(_) => write!(formatter, "SIG{}", self.0),
        }
    }
}

/// On this thread, a write to a closed pipe becomes an error, whatever the host does about SIGPIPE.
pub fn ignore_broken_pipes() {
    let _ = SigSet::from(nix::sys::signal::Signal::SIGPIPE).thread_block();
}
