//! The plain values that every platform takes or gives.

use std::num::NonZeroU16;
use std::time::Duration;

use super::Signal;

/// The command's own end. Both fields are `None` if nobody saw it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub code: Option<i32>,
    pub signal: Option<Signal>,
}

impl Status {
    /// As Node gives it: Windows' codes have 32 bits, and no sign.
    pub fn unsigned_code(self) -> Option<u32> {
        self.code.map(i32::cast_unsigned)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub user: Duration,
    pub system: Duration,
    pub max_rss_bytes: u64,
}

/// Bounds on the bytes that one process holds, those that it shares with others included.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeldMemory {
    pub at_least: u64,
    pub at_most: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TerminalSize {
    pub columns: NonZeroU16,
    pub rows: NonZeroU16,
}
