//! Windows 10 and later.

mod absent;
mod environment;
mod error;
mod files;
mod folder_guard;
mod lookup;
mod pipe;
mod signal;
#[allow(unsafe_code, reason = "system calls")]
pub mod sys;
pub mod text;

/// What every platform has to provide.
pub mod common {
    pub use super::absent::*;
    pub use super::environment::{Environment, account_home, os_str};
    pub use super::error::{describe, errno, errno_code, is_shortage, node_errno};
    pub use super::files::*;
    pub use super::folder_guard::FolderGuard;
    pub use super::lookup::{PATH_WHEN_UNSET, is_file, program_at, program_names, search_folders};
    pub use super::pipe::{Descriptor, PipeReader, PipeWriter, Unread, duplicate_blocking, is_empty, open_null};
    pub use super::signal::Signal;
    pub use super::sys::{Listed, has_process_table, held_memory, memory_share, start_time};

    pub const HOME_VARIABLE: &str = "USERPROFILE";
}
