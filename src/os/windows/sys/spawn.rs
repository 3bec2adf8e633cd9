//! Creates a process that is in its job from the first, and has no handle of the host's but those that it is given.

use std::io;
use std::marker::PhantomData;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{HANDLE, TRUE};
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_CHAR, FILE_TYPE_PIPE, GetFileType};
use windows_sys::Win32::System::Console::GetConsoleMode;
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DeleteProcThreadAttributeList,
    EXTENDED_STARTUPINFO_PRESENT, InitializeProcThreadAttributeList, LPPROC_THREAD_ATTRIBUTE_LIST,
    PROC_THREAD_ATTRIBUTE_HANDLE_LIST, PROC_THREAD_ATTRIBUTE_JOB_LIST, PROCESS_INFORMATION, STARTF_USESTDHANDLES,
    STARTUPINFOEXW, STARTUPINFOW, UpdateProcThreadAttribute,
};

use super::{Job, Process, check, duplicate, length, wide};
use crate::os::Environment;

/// Nothing in it has a NUL.
pub struct Spawn<'a> {
    /// Absolute, and no batch file: the system would hand that to `cmd.exe` with the line as it is.
    pub file: &'a Path,
    pub line: &'a str,
    pub env: &'a Environment,
    pub cwd: Option<&'a Path>,
    /// These become its descriptors 0, 1, 2 and so on.
    pub stdio: &'a [OwnedHandle],
    pub job: Option<&'a Job>,
}

pub fn spawn(spawn: &Spawn) -> io::Result<Process> {
    let (file, mut line, env, cwd) = (wide(spawn.file), wide(spawn.line), spawn.env.block(), spawn.cwd.map(wide));
    // A console of its own has no window, and does not get the host's Ctrl-C. But the host's works only if it is shared.
    let console = if spawn.stdio.iter().any(is_console) { 0 } else { CREATE_NO_WINDOW };
    let flags = console | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;

    // Any process that the host starts meanwhile inherits these too, so they last only for this call.
    let copies = spawn.stdio.iter().map(|end| duplicate(end.as_raw_handle(), true)).collect::<io::Result<Vec<_>>>()?;
    let handles: Vec<_> = copies.iter().map(AsRawHandle::as_raw_handle).collect();
    let jobs: Vec<_> = spawn.job.iter().map(|job| job.handle.as_raw_handle()).collect();
    let mut attributes =
        Attributes::new(&[(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &handles), (PROC_THREAD_ATTRIBUTE_JOB_LIST, &jobs)])?;
    let mut table = descriptor_table(&copies);
    let standard = |fd: usize| handles.get(fd).copied().unwrap_or(null_mut());
    let startup = STARTUPINFOEXW {
        StartupInfo: STARTUPINFOW {
            cb: length(size_of::<STARTUPINFOEXW>()),
            dwFlags: STARTF_USESTDHANDLES,
            hStdInput: standard(0),
            hStdOutput: standard(1),
            hStdError: standard(2),
            cbReserved2: table.len().try_into().map_err(io::Error::other)?,
            lpReserved2: table.as_mut_ptr(),
            ..STARTUPINFOW::default()
        },
        lpAttributeList: attributes.as_ptr(),
    };
    let (cwd, mut made) = (cwd.as_ref().map_or(null(), Vec::as_ptr), PROCESS_INFORMATION::default());
    let (file, line, env, startup) =
        (file.as_ptr(), line.as_mut_ptr(), env.as_ptr().cast(), (&raw const startup).cast());
    // SAFETY: each string ends in a NUL, and all that is pointed to outlives the call. Both handles are new.
    unsafe {
        check(CreateProcessW(file, line, null(), null(), TRUE, flags, env, cwd, startup, &raw mut made))?;
        drop(OwnedHandle::from_raw_handle(made.hThread));
        Ok(Process { handle: OwnedHandle::from_raw_handle(made.hProcess), pid: made.dwProcessId })
    }
}

fn file_type(handle: &OwnedHandle) -> u32 {
    // SAFETY: takes no address.
    unsafe { GetFileType(handle.as_raw_handle()) }
}

fn is_console(handle: &OwnedHandle) -> bool {
    let mut mode = 0;
    // SAFETY: writes one number.
    file_type(handle) == FILE_TYPE_CHAR && unsafe { GetConsoleMode(handle.as_raw_handle(), &raw mut mode) } != 0
}

/// What the C runtime makes a program's descriptors from: their count, a byte of flags for each, and their handles.
fn descriptor_table(handles: &[OwnedHandle]) -> Vec<u8> {
    const OPEN: u8 = 0x01;
    const PIPE: u8 = 0x08;
    const DEVICE: u8 = 0x40;
    let flags = handles.iter().map(|handle| match file_type(handle) {
        FILE_TYPE_PIPE => OPEN | PIPE,
        FILE_TYPE_CHAR => OPEN | DEVICE,
        _ => OPEN,
    });
    let values = handles.iter().flat_map(|handle| handle.as_raw_handle().addr().to_ne_bytes());
    length(handles.len()).to_ne_bytes().into_iter().chain(flags).chain(values).collect()
}

/// It points into the lists that it was made from.
struct Attributes<'a>(Vec<usize>, PhantomData<&'a [HANDLE]>);

impl<'a> Attributes<'a> {
    fn new(lists: &[(u32, &'a [HANDLE])]) -> io::Result<Self> {
        let (count, mut size) = (length(lists.len()), 0);
        // SAFETY: without a list, it only writes the size that one needs.
        unsafe { InitializeProcThreadAttributeList(null_mut(), count, 0, &raw mut size) };
        let mut room = vec![0_usize; size.div_ceil(size_of::<usize>())];
        // SAFETY: there is room of that size.
        check(unsafe { InitializeProcThreadAttributeList(room.as_mut_ptr().cast(), count, 0, &raw mut size) })?;
        let mut attributes = Self(room, PhantomData);
        for &(name, list) in lists.iter().filter(|(_, list)| !list.is_empty()) {
            let (value, size) = (list.as_ptr().cast(), size_of_val(list));
            // SAFETY: the attributes are initialized, and cannot outlive the list.
            check(unsafe {
                UpdateProcThreadAttribute(attributes.as_ptr(), 0, name as usize, value, size, null_mut(), null())
            })?;
        }
        Ok(attributes)
    }

    fn as_ptr(&mut self) -> LPPROC_THREAD_ATTRIBUTE_LIST {
        self.0.as_mut_ptr().cast()
    }
}

impl Drop for Attributes<'_> {
    fn drop(&mut self) {
        // SAFETY: they were initialized, and are not used again.
        unsafe { DeleteProcThreadAttributeList(self.as_ptr()) };
    }
}
