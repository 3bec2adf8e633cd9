//! A private home and the CLI's own sandbox.
//!
//! `prepare` draws a `boundary`, has the agent's `cli` find its `login` and set up a `home`, and tries the sandbox in
//! a `preflight`. While the run lasts, a `Redactor` guards what the CLI prints.

mod assembly;
mod boundary;
mod cli;
mod credential;
mod environment;
mod error;
mod files;
mod home;
mod keychain;
mod login;
mod paths;
mod preflight;
mod prepare;
mod user_files;
mod variables;
mod workspace;

pub use assembly::Isolation;
pub use boundary::Boundary;
pub use cli::{Conventions, IsolatedCli, SetUp};
pub use credential::Credential;
pub use error::IsolationError;
pub use files::{link, write_private_file};
pub use keychain::Keychain;
pub use login::{FoundLogin, Login, LoginSearch, Secret};
pub use paths::{literal, outermost, resolve};
pub use preflight::{NAMESPACES, warn_of_dead_sandbox};
pub use prepare::{IsolationOptions, Subject, prepare};
pub use user_files::{cli_home, path_in, read_settings, user_home};
pub use variables::{Variable, Variables};
pub use workspace::WorkspaceLease;
