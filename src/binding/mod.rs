//! The only code that imports napi. It converts, calls the core and converts back.

pub mod agent;
pub mod cancel;
pub mod h2a;
pub mod hooks;
pub mod isolation;
mod json;
#[allow(unsafe_code, reason = "Node-API calls")]
mod mailbox;
pub mod pi;
pub mod process;
pub mod promise;
pub mod sevro;
pub mod shell;
