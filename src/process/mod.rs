//! The only code that starts, signals or reaps processes.
//!
//! `start` launches a `Command` inside a `tree`, and hands the tree to a `supervisor` task, which alone gives it
//! orders. Callers hold the pipes, and a `Control` through which they ask the supervisor.

mod account;
mod command;
mod control;
mod error;
mod exit;
mod folder;
mod pipes;
mod program;
mod quota;
mod run;
mod start;
mod stdio;
mod supervisor;
mod terminal;
mod tree;

pub use command::{AfterExit, CgroupMode, Command, Containment, Settings, Stdio};
pub use control::{Control, IdleSuspension};
pub use error::{StartError, require_unix};
pub use exit::{Cleanup, Excess, Exit, Reason};
pub use folder::{FolderHold, PrivateFolder};
pub use pipes::{Duplex, Input, Output};
pub use program::find_program;
pub use quota::Quota;
pub use run::{Ran, run, run_live};
pub use start::{Process, as_called_now, hold_sandbox, runtime, start, start_with_entry};
pub use tree::ForeignTree;

pub use crate::os::{Account, Caller, Environment, Resources, Signal, Status};
