//! Private homes and sandbox settings for both CLIs.

mod claude;
mod codex;
mod credential;
mod error;
mod files;
mod paths;
mod redactor;
mod workspace;

pub use claude::ClaudeSandbox;
pub use codex::{CodexProfile, Unlisted, codex_install_roots};
pub use credential::{Credential, MAX_CREDENTIAL_BYTES, read_regular_file};
pub use error::IsolationError;
pub use files::{create_private_folder, write_private_file};
pub use redactor::Redactor;
pub use workspace::{PLACEHOLDERS, WorkspaceLease};
