//! The system calls that no safe wrapper covers. All of the engine's `unsafe` for Windows is in this folder.

mod job;
mod pipe;
mod process;
mod spawn;

use std::cmp::Ordering;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{
    DUPLICATE_SAME_ACCESS, DuplicateHandle, ERROR_INVALID_HANDLE, HANDLE, INVALID_HANDLE_VALUE, MAX_PATH, TRUE,
};
use windows_sys::Win32::Globalization::{CSTR_EQUAL, CompareStringOrdinal};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_TYPE_DISK, GetFileInformationByHandle, GetFileType,
};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW, GetModuleHandleW,
    GetProcAddress,
};
use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;
use windows_sys::Win32::System::Threading::GetCurrentProcess;
use windows_sys::core::BOOL;

pub use job::{Job, JobLimits, Limit};
pub use pipe::{Completion, Pipe, pipe_state};
pub use process::*;
pub use spawn::{Spawn, spawn};

/// Node unloads an addon with the last worker that had loaded it, while the addon's threads still run its code.
/// The C runtime calls what is in this section as the library loads.
#[used]
#[unsafe(link_section = ".CRT$XCU")]
static PIN_AT_LOAD: extern "C" fn() = {
    extern "C" fn pin() {
        let (flags, mut module) = (GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, null_mut());
        // SAFETY: with these flags the address is only compared, and one handle is written.
        unsafe { GetModuleHandleExW(flags, (&raw const PIN_AT_LOAD).cast(), &raw mut module) };
    }
    pin
};

fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// `handle` is what the last call has returned: a new handle, or either of the values that mean failure.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is new, so nothing else owns it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// The caller has refused any NUL.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// The length of a buffer, as the system takes it. A longer one is used in part.
fn length(count: usize) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

fn duplicate(handle: HANDLE, inheritable: bool) -> io::Result<OwnedHandle> {
    let mut copy = null_mut();
    // SAFETY: writes one new handle, and fails cleanly if the original is not open.
    unsafe {
        let host = GetCurrentProcess();
        check(DuplicateHandle(host, handle, host, &raw mut copy, 0, inheritable.into(), DUPLICATE_SAME_ACCESS))?;
        own(copy)
    }
}

/// Descriptors belong to the host's own C runtime, which only its libuv can ask.
pub fn copy_of_descriptor(fd: i32) -> io::Result<OwnedHandle> {
    type Lookup = unsafe extern "C" fn(i32) -> HANDLE;
    // SAFETY: the name ends in a NUL. libuv's function has this signature, and gives a negative value for a bad number.
    let handle = unsafe {
        GetProcAddress(GetModuleHandleW(null()), c"uv_get_osfhandle".as_ptr().cast())
            .map(|found| std::mem::transmute::<unsafe extern "system" fn() -> isize, Lookup>(found)(fd))
    };
    // A negative handle would be taken for the host's own process or thread.
    match handle.filter(|handle| handle.addr().cast_signed() > 0) {
        Some(handle) => duplicate(handle, false),
        None => Err(io::Error::from_raw_os_error(ERROR_INVALID_HANDLE.cast_signed())),
    }
}

/// By the system, whatever the variables say.
pub fn system_folder() -> io::Result<PathBuf> {
    let mut buffer = [0; MAX_PATH as usize];
    // SAFETY: writes at most the length that is given.
    let written = unsafe { GetSystemDirectoryW(buffer.as_mut_ptr(), MAX_PATH) };
    let path = buffer.get(..written as usize).filter(|path| !path.is_empty()).ok_or_else(io::Error::last_os_error)?;
    Ok(OsString::from_wide(path).into())
}

pub fn compare_without_case(one: &[u16], other: &[u16]) -> Ordering {
    let count = |text: &[u16]| i32::try_from(text.len()).unwrap_or(i32::MAX);
    // SAFETY: reads at most the lengths that are given.
    unsafe { CompareStringOrdinal(one.as_ptr(), count(one), other.as_ptr(), count(other), TRUE) }.cmp(&CSTR_EQUAL)
}

pub fn is_on_disk(file: &File) -> bool {
    // SAFETY: takes no address.
    unsafe { GetFileType(file.as_raw_handle()) == FILE_TYPE_DISK }
}

pub fn file_id(file: &File) -> io::Result<[u32; 3]> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: writes one such structure.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &raw mut found) })?;
    Ok([found.dwVolumeSerialNumber, found.nFileIndexHigh, found.nFileIndexLow])
}
