//! The system's errors, by Node's names and in words.

use std::io;

use windows_sys::Win32::Foundation as win;

/// The numbers that hostrun gives or tests for itself. They are Windows' own, under the names that Unix has for them.
pub mod errno {
    use super::win;

    pub const E2BIG: i32 = win::ERROR_FILENAME_EXCED_RANGE.cast_signed();
    pub const EAGAIN: i32 = win::ERROR_MAX_THRDS_REACHED.cast_signed();
    pub const EINVAL: i32 = win::ERROR_INVALID_PARAMETER.cast_signed();
    pub const EIO: i32 = win::ERROR_IO_DEVICE.cast_signed();
    pub const ENOENT: i32 = win::ERROR_FILE_NOT_FOUND.cast_signed();
    pub const ENOTSUP: i32 = win::ERROR_NOT_SUPPORTED.cast_signed();
}

/// Node's name and number. Those that a caller cannot act on are all `EIO`.
fn translate(number: i32) -> (&'static str, i32) {
    match number.cast_unsigned() {
        win::ERROR_ELEVATION_REQUIRED | win::ERROR_CANT_ACCESS_FILE => ("EACCES", 4092),
        win::ERROR_MAX_THRDS_REACHED | win::ERROR_NO_PROC_SLOTS => ("EAGAIN", 4088),
        win::ERROR_INVALID_HANDLE => ("EBADF", 4083),
        win::ERROR_SHARING_VIOLATION | win::ERROR_LOCK_VIOLATION | win::ERROR_PIPE_BUSY => ("EBUSY", 4082),
        win::ERROR_ALREADY_EXISTS | win::ERROR_FILE_EXISTS => ("EEXIST", 4075),
        win::ERROR_BAD_EXE_FORMAT | win::ERROR_EXE_MACHINE_TYPE_MISMATCH => ("EFTYPE", 4028),
        win::ERROR_INVALID_PARAMETER => ("EINVAL", 4071),
        win::ERROR_CANT_RESOLVE_FILENAME | win::ERROR_STOPPED_ON_SYMLINK => ("ELOOP", 4067),
        win::ERROR_TOO_MANY_OPEN_FILES => ("EMFILE", 4066),
        win::ERROR_FILENAME_EXCED_RANGE => ("ENAMETOOLONG", 4064),
        win::ERROR_FILE_NOT_FOUND
        | win::ERROR_PATH_NOT_FOUND
        | win::ERROR_DIRECTORY
        | win::ERROR_INVALID_NAME
        | win::ERROR_INVALID_DRIVE
        | win::ERROR_BAD_PATHNAME => ("ENOENT", 4058),
        win::ERROR_NOT_ENOUGH_MEMORY
        | win::ERROR_OUTOFMEMORY
        | win::ERROR_COMMITMENT_LIMIT
        | win::ERROR_NO_SYSTEM_RESOURCES => ("ENOMEM", 4057),
        win::ERROR_DISK_FULL | win::ERROR_HANDLE_DISK_FULL => ("ENOSPC", 4055),
        win::ERROR_NOT_SUPPORTED => ("ENOTSUP", 4049),
        win::ERROR_ACCESS_DENIED | win::ERROR_PRIVILEGE_NOT_HELD => ("EPERM", 4048),
        win::ERROR_WRITE_PROTECT => ("EROFS", 4043),
        _ => ("EIO", 4070),
    }
}

/// The name of a system error, as Node has it.
pub fn errno_code(error: &io::Error) -> &'static str {
    match error.raw_os_error() {
        None if error.kind() == io::ErrorKind::IsADirectory => "EISDIR",
        number => translate(number.unwrap_or(errno::EIO)).0,
    }
}

/// The number that Node has for a system error, without its sign.
pub fn node_errno(number: i32) -> i32 {
    translate(number).1
}

/// Whether the system is short of something for now, so that the same call may work later.
pub fn is_shortage(error: &io::Error) -> bool {
    matches!(errno_code(error), "EMFILE" | "ENOMEM" | "EAGAIN")
}

pub fn describe(error: &io::Error) -> String {
    match errno_code(error) {
        // The system's own text has a placeholder in it.
        "EFTYPE" => "it is not a program for this version of Windows".to_owned(),
        _ => error.to_string(),
    }
}
