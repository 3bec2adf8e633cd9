//! Drives the agent CLIs: command lines, isolation, single runs and live sessions.
//!
//! `launch` starts a CLI behind a `wire`. A driver, `single` or `session`, then owns both the wire and the `dialogue`
//! that says what to write to it, and hands events and results to the caller through a `feed`.

mod arguments;
mod bell;
mod belongings;
mod codex_rules;
mod dialogue;
mod error;
mod feed;
pub mod isolation;
mod launch;
mod limits;
mod options;
mod permission;
mod protocol;
pub mod saved;
pub mod session;
pub mod single;
mod transcript;
mod wire;

pub use bell::Bell;
pub use error::AgentError;
pub use feed::{Batch, Consumer};
pub use options::{Access, AgentOptions};
pub use permission::Decision;
