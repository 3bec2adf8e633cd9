//! The only code that imports napi. It converts, calls the core and converts back.

pub mod agent;
pub mod h2a;
pub mod isolation;
pub mod pi;
pub mod sevro;
pub mod shell;
pub mod cancel;
#[allow(unsafe_code, reason = "Node-API calls")]
mod mailbox;
pub mod process;
pub mod promise;
