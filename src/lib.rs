//! hostrun runs coding agents, and the commands around them, from Node and Bun.
//!
//! Bytes flow one way: pipe -> `stream` -> an agent's frames -> `events` -> `binding`.

pub mod agent;
pub mod binding;
pub mod compat;
pub mod error;
pub mod events;
pub mod hooks;
pub mod json;
pub mod os;
pub mod process;
pub mod sandbox;
pub mod shell;
pub mod stream;
pub mod terminal;
