//! A private home, with the CLI's own sandbox or within hostrun's.
//!
//! `prepare` draws a `boundary`, has the agent's `cli` find its `login` and set up a `home`, and tries the sandbox in
//! a `preflight`. While the run lasts, a `Redactor` guards what the CLI prints.
//!
//! With the option `sandbox`, an `enclosure` takes the place of all but the login. It works out the agent's `reach`,
//! routes the login, and carries its `conversations` in and out.

mod apis;
mod assembly;
mod boundary;
mod cli;
mod conversations;
mod credential;
mod database;
mod enclosure;
mod environment;
mod error;
mod files;
mod home;
mod hosted_tools;
mod keychain;
mod login;
mod paths;
mod preflight;
mod prepare;
mod program;
mod reach;
mod store;
mod user_files;
mod variables;
mod workspace;

pub use apis::{ANTHROPIC_TOOLS, GOOGLE_TOOLS, OPENAI_TOOLS};
pub use assembly::Isolation;
pub use boundary::Boundary;
pub use cli::{Api, Conventions, Inside, IsolatedCli, Outside, OwnSandbox, SetUp};
pub use conversations::{Layout, MAX_CONVERSATION_BYTES, Relatives};
pub use credential::Credential;
pub use enclosure::{Contents, DUMMY_KEY, Enclosure, EnclosureOptions, enclose, route_to_host};
pub use error::IsolationError;
pub use files::{create_private_folder, link, write_private_file};
pub use keychain::Keychain;
pub use login::{FoundLogin, Login, LoginSearch, Secret};
pub use paths::{literal, outermost, resolve};
pub use preflight::{NAMESPACES, warn_of_dead_sandbox};
pub use prepare::{IsolationOptions, Subject, prepare};
pub use store::Store;
pub use user_files::{cli_home, path_in, read_settings, user_home};
pub use variables::{Variable, Variables};
pub use workspace::WorkspaceLease;
