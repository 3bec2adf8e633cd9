//! `openShell`.

pub mod job;
pub mod session;
