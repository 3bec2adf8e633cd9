//! Drives the agent CLIs: single runs, live sessions and saved transcripts.
//!
//! All that is particular to an agent is behind its `adapter`, in its own folder. `launch` asks that for a plan, and
//! starts the `cli`. A driver, `single` or `session`, then owns both the CLI and the `dialogue` that says what to write
//! to it, and hands events and results to the caller through a `feed`.

mod acp;
mod adapter;
mod arguments;
pub mod claude;
mod cli;
pub mod codex;
mod dialogue;
mod error;
mod feed;
mod gate;
mod input;
pub mod isolation;
mod launch;
mod limits;
mod mcp;
mod options;
mod permission;
mod prompt;
#[cfg(test)]
mod properties;
mod protocol;
pub mod questions;
mod ready_queue;
pub mod registry;
mod run_folders;
pub mod saved;
mod sensitive;
pub mod session;
pub mod single;
mod tools;
mod transcript;

pub use adapter::Adapter;
pub use error::AgentError;
pub use feed::{Batch, Consumer};
pub use limits::Budget;
pub use options::{Access, AgentOptions};
pub use permission::Decision;
pub use prompt::{Image, Part, Prompt, TurnRequest};
pub use ready_queue::ReadyQueue;
pub use tools::FunctionOutput;
