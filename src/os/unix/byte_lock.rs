//! Shared locks on single bytes. They belong to an open file, not to a process, so two users in one host see each other.
//!
//! Only Linux has them. Elsewhere, and on a file system without locks, nothing is ever held.

use std::fs::File;

pub fn hold_byte(file: &File, byte: u8) {
    request(file, Request::Hold, byte);
}

/// Closing is not enough: a child that has yet to exec shares the open file.
pub fn release_bytes(file: &File) {
    request(file, Request::ReleaseAll, 0);
}

pub fn is_byte_held_elsewhere(file: &File, byte: u8) -> bool {
    request(file, Request::Ask, byte)
}

#[derive(Clone, Copy)]
enum Request {
    Hold,
    ReleaseAll,
    Ask,
}

#[cfg(target_os = "linux")]
fn request(file: &File, request: Request, byte: u8) -> bool {
    use nix::fcntl::{FcntlArg, fcntl};

    #[allow(clippy::cast_possible_truncation, reason = "the kinds are 0, 1 and 2")]
    let range =
        |kind: i32, l_len| libc::flock { l_type: kind as i16, l_whence: 0, l_start: byte.into(), l_len, l_pid: 0 };
    match request {
        Request::Hold => fcntl(file, FcntlArg::F_OFD_SETLK(&range(libc::F_RDLCK, 1))).is_ok(),
        Request::ReleaseAll => fcntl(file, FcntlArg::F_OFD_SETLK(&range(libc::F_UNLCK, 0))).is_ok(),
        Request::Ask => {
            let mut lock = range(libc::F_WRLCK, 1);
            fcntl(file, FcntlArg::F_OFD_GETLK(&mut lock)).is_ok() && i32::from(lock.l_type) != libc::F_UNLCK
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn request(_: &File, _: Request, _: u8) -> bool {
    false
}
