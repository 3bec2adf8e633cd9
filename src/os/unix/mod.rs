//! Linux and macOS.

mod byte_lock;
pub mod child;
mod environment;
mod error;
mod files;
mod folder_guard;
mod interfaces;
mod lookup;
mod named_pipe;
mod pipe;
mod pty;
pub mod script;
mod signal;
mod status;
#[allow(unsafe_code, reason = "system calls")]
pub mod sys;
mod user;

/// What every platform has to provide.
pub mod common {
    pub use super::byte_lock::{hold_byte, is_byte_held_elsewhere, release_bytes};
    pub use super::environment::{Environment, max_exec_bytes, os_str};
    pub use super::error::{describe, errno, errno_code, is_shortage, node_errno};
    pub use super::files::*;
    pub use super::folder_guard::FolderGuard;
    pub use super::interfaces::own_addresses;
    pub use super::lookup::{PATH_WHEN_UNSET, is_file, program_at, program_names, search_folders};
    pub use super::named_pipe::NamedPipe;
    pub use super::pipe::{Descriptor, PipeReader, PipeWriter, Unread, is_empty, open_null, two_way_pipe};
    pub use super::pty::Pty;
    pub use super::signal::{Signal, ignore_broken_pipes};
    pub use super::sys::{Account, Caller, duplicate_blocking, start_time};
    pub use super::sys::{Listed, has_process_table, held_memory, memory_share};
    pub use super::user::{account_home, user_id};

    pub const SHELL: &str = "/bin/sh";
    pub const HOME_VARIABLE: &str = "HOME";
}
