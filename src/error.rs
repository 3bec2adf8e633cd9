//! What every area's errors have in common.

/// An error that reaches JavaScript as a `HostrunError`.
pub trait Coded: std::error::Error {
    /// Stable: callers match on it.
    fn code(&self) -> &'static str;
}
