//! A private home and the CLI's own sandbox.
//!
//! `prepare` draws a `boundary`, makes a `home`, has the agent's `cli` set it up, stages the `login`, and tries the
//! sandbox in a `preflight`. While the run lasts, the `redactor` guards what the CLI prints.

mod assembly;
mod boundary;
mod cli;
mod credential;
mod environment;
mod error;
mod files;
mod home;
mod login;
mod paths;
mod preflight;
mod prepare;
mod redactor;
mod workspace;

pub use assembly::Isolation;
pub use boundary::Boundary;
pub use cli::{Conventions, IsolatedCli, SetUp};
pub use credential::Credential;
pub use error::IsolationError;
pub use files::{link, write_private_file};
pub use paths::{literal, outermost, resolve};
pub use preflight::{NAMESPACES, warn_of_dead_sandbox};
pub use prepare::{IsolationOptions, Subject, prepare};
pub use redactor::Redactor;
pub use workspace::WorkspaceLease;
