//! `openShell` and `runHooks`, and what `hostrun/qvac` needs beside them.

pub mod hooks;
pub mod job;
pub mod qvac;
pub mod session;
