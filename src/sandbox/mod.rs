//! Confines a command: what it may write, what it may see, and what it may reach.
//!
//! A `policy` is resolved into a `view` of the files. The first of its backends that works here turns that into an
//! `Entry`, with which `process` starts the command.

mod entry;
mod environment;
mod error;
mod git;
#[cfg(target_os = "linux")]
mod linux;
mod policy;
mod proof;
pub mod proxy;
mod secrets;
mod shared;
mod view;

pub use entry::{Entry, Report, Subject, enter};
pub use error::SandboxError;
#[cfg(target_os = "linux")]
pub use linux::Plan;
pub use policy::{Backend, Confinement, PROXY_PORT, Policy, Port};
pub use secrets::usual_places;
pub use shared::SharedSandbox;
