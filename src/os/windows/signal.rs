//! Windows has no signals: as in Node, one only names what a termination stands for.

use std::fmt;

/// With Node's numbers.
const SIGNALS: [(&str, i32); 11] = [
    ("SIGHUP", 1),
    ("SIGINT", 2),
    ("SIGQUIT", 3),
    ("SIGILL", 4),
    ("SIGFPE", 8),
    ("SIGKILL", 9),
    ("SIGSEGV", 11),
    ("SIGTERM", 15),
    ("SIGBREAK", 21),
    ("SIGABRT", 22),
    ("SIGWINCH", 28),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal((&'static str, i32));

impl Signal {
    pub const KILL: Self = Self(("SIGKILL", 9));
    pub const TERMINATE: Self = Self(("SIGTERM", 15));

    /// From a name such as `SIGTERM`.
    pub fn named(name: &str) -> Option<Self> {
        SIGNALS.into_iter().find(|known| known.0 == name).map(Self)
    }

    pub fn numbered(number: i32) -> Option<Self> {
        SIGNALS.into_iter().find(|known| known.1 == number).map(Self)
    }

    pub fn number(self) -> i32 {
        self.0.1
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.0)
    }
}
