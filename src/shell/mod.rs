//! A shell that remembers, and its background jobs.
//!
//! No shell process lasts. Each line gets a new one (`script`), which reports its directory, variables and functions
//! through a `channel` as it exits. That `state` is what the next line starts with.

mod channel;
mod confine;
mod error;
mod exports;
mod flavor;
mod job;
mod line;
mod line_files;
mod notice;
mod recorder;
mod script;
mod session;
mod state;
mod trees;

pub use error::ShellError;
pub use job::{Job, JobOptions};
pub use line::{Limits, Outcome};
pub use notice::Notice;
pub use session::{Options, Shell};
pub use state::State;
