//! `openShell` and `runHooks`, and what `hostrun/qvac` needs beside them.

pub mod job;
pub mod qvac;
pub mod session;
