//! The system's errors, by name and in words.

use std::io;

use nix::errno::Errno;

/// The numbers that hostrun gives or tests for itself.
pub mod errno {
    pub use libc::{E2BIG, EAGAIN, EINVAL, EIO, ENOENT, ENOEXEC, ENOTSUP};
}

/// The name of a system error, as Node has it. Those that a caller cannot act on are all `EIO`.
pub fn errno_code(error: &io::Error) -> &'static str {
    macro_rules! name_among {
        ($($name:ident)*) => {
            match error.raw_os_error() {
                $(Some(libc::$name) => stringify!($name),)*
                None if error.kind() == io::ErrorKind::IsADirectory => "EISDIR",
                _ => "EIO",
            }
        };
    }
    name_among! {
        E2BIG EACCES EADDRINUSE EAGAIN EBADF EDQUOT EEXIST EINVAL EISDIR ELOOP EMFILE ENAMETOOLONG ENFILE ENOENT ENOEXEC
        ENOMEM ENOSPC ENOTDIR EPERM EROFS ETIMEDOUT ETXTBSY
    }
}

/// The number that Node has for a system error, without its sign.
pub fn node_errno(number: i32) -> i32 {
    number
}

/// Whether the system is short of something for now, so that the same call may work later.
pub fn is_shortage(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::EAGAIN))
}

pub fn describe(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::EAGAIN) => "the limit on processes and threads has been reached".to_owned(),
        Some(number) => Errno::from_raw(number).desc().to_lowercase(),
        None => error.to_string(),
    }
}
