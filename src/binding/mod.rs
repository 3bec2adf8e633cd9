//! The only code that imports napi. It converts, calls the core and converts back.

pub mod agent;
pub mod cancel;
pub mod compat;
pub mod hooks;
mod json;
#[allow(unsafe_code, reason = "Node-API calls")]
mod mailbox;
pub mod process;
pub mod promise;
pub mod shell;
pub mod terminal;
pub mod text;
