//! The only code that starts, signals or reaps processes.
//!
//! `start` launches a `Command` inside a `tree`, and hands the tree to a `supervisor` task, which alone gives it
//! orders. Callers hold the pipes, and a `Control` through which they ask the supervisor.

mod cgroup;
mod child;
mod command;
mod control;
mod environment;
mod error;
mod exit;
mod folder;
mod pipes;
mod plumbing;
mod program;
mod run;
mod runtime;
mod script;
mod signal;
mod start;
mod supervisor;
#[allow(unsafe_code, reason = "system calls")]
mod sys;
mod tree;

#[allow(dead_code, reason = "each end of the lifeline uses half of the protocol")]
#[path = "../keeper/protocol.rs"]
mod protocol;

pub use command::{AfterExit, CgroupMode, Command, Containment, Settings, Stdio};
pub use control::{Control, IdleSuspension};
pub use environment::Environment;
pub use error::{StartError, errno_code};
pub use exit::{Cleanup, Exit, Reason, Resources, Status};
pub use folder::{FolderHold, PrivateFolder};
pub use pipes::{Input, Output};
pub use program::find_program;
pub use run::{Ran, run};
pub use runtime::runtime;
pub use signal::Signal;
pub use start::{Process, start};
pub use tree::ForeignTree;
