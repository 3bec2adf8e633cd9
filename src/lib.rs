//! hostrun runs coding agents, and the commands around them, from Node and Bun.
//!
//! Bytes flow one way: pipe -> `stream` -> `events` -> `binding`.

pub mod agent;
pub mod binding;
pub mod error;
pub mod events;
pub mod evidence;
pub mod hooks;
pub mod os;
pub mod process;
pub mod shell;
pub mod stream;
pub mod worker;
