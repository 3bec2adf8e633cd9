//! The host's end of a named pipe. The system's own threads report each operation's end.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::SetOnce;
use windows_sys::Wdk::Storage::FileSystem::{
    FILE_PIPE_CONNECTED_STATE, FILE_PIPE_LOCAL_INFORMATION, FilePipeLocalInformation, NtQueryInformationFile,
};
use windows_sys::Win32::Foundation::{ERROR_IO_PENDING, FALSE, GetLastError, HANDLE, TRUE};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX, ReadFile, WriteFile,
};
use windows_sys::Win32::System::IO::{
    BindIoCompletionCallback, CancelIoEx, GetOverlappedResult, IO_STATUS_BLOCK, OVERLAPPED,
};
use windows_sys::Win32::System::Pipes::{CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS};
use windows_sys::Win32::System::Threading::CreateEventW;
use windows_sys::core::BOOL;

use super::{check, length, own, wide};

#[derive(Debug)]
pub struct Pipe {
    /// Each operation that is under way shares it.
    handle: Arc<OwnedHandle>,
    /// For `read_now`.
    event: Mutex<OwnedHandle>,
}

pub struct PipeState {
    pub unread: usize,
    /// The other end is still open.
    pub is_connected: bool,
}

/// Whether an operation has succeeded, once it has ended.
#[derive(Clone, Debug, Default)]
pub struct Completion(Arc<SetOnce<bool>>);

/// The system owns it from its beginning until `completed`.
#[repr(C)]
struct Operation {
    overlapped: OVERLAPPED,
    bytes: Vec<u8>,
    handle: Arc<OwnedHandle>,
    completion: Completion,
}

impl Pipe {
    /// It must be the first of its name, and takes one client, of this machine.
    pub fn create(name: &str, buffer_bytes: u32) -> io::Result<Self> {
        let (name, mode) = (wide(name), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE);
        let size = buffer_bytes;
        // SAFETY: the name ends in a NUL, and both handles are new. Every operation that is reported comes from `begin`.
        unsafe {
            let handle =
                own(CreateNamedPipeW(name.as_ptr(), mode, PIPE_REJECT_REMOTE_CLIENTS, 1, size, size, 0, null()))?;
            check(BindIoCompletionCallback(handle.as_raw_handle(), Some(completed), 0))?;
            Ok(Self { handle: Arc::new(handle), event: Mutex::new(own(CreateEventW(null(), TRUE, FALSE, null()))?) })
        }
    }

    pub fn state(&self) -> PipeState {
        pipe_state(&self.handle)
    }

    /// It ends when all of the bytes are in the pipe.
    pub fn begin_write(&self, bytes: Vec<u8>) -> Completion {
        // SAFETY: `begin` keeps the bytes and the structure until the write has ended.
        self.begin(bytes, |pipe, bytes, count, overlapped| unsafe {
            WriteFile(pipe, bytes, count, null_mut(), overlapped)
        })
    }

    /// It takes nothing, and ends when there is something to take, or the other end has closed.
    pub fn begin_empty_read(&self) -> Completion {
        // SAFETY: `begin` keeps the structure until the read has ended, and no byte is written.
        self.begin(vec![0], |pipe, bytes, _, overlapped| unsafe { ReadFile(pipe, bytes, 0, null_mut(), overlapped) })
    }

    /// `None` if there is nothing yet, and 0 at the end.
    pub fn read_now(&self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        let (event, pipe) = (self.event.lock(), self.handle.as_raw_handle());
        let PipeState { unread, is_connected } = self.state();
        if unread == 0 {
            return Ok((!is_connected).then_some(0));
        }
        // The lowest bit keeps this operation from being reported to `completed`.
        let mut overlapped =
            OVERLAPPED { hEvent: event.as_raw_handle().map_addr(|it| it | 1), ..OVERLAPPED::default() };
        let (wanted, mut read) = (length(buffer.len().min(unread)), 0);
        // SAFETY: the read has ended before the buffer and the structure go.
        unsafe {
            if ReadFile(pipe, buffer.as_mut_ptr(), wanted, null_mut(), &raw mut overlapped) == 0 {
                if GetLastError() != ERROR_IO_PENDING {
                    return Err(io::Error::last_os_error());
                }
                // A writer that was killed meanwhile has taken back what did not fit the pipe.
                CancelIoEx(pipe, &raw const overlapped);
            }
            let succeeded = GetOverlappedResult(pipe, &raw const overlapped, &raw mut read, TRUE) != 0;
            Ok((succeeded && read > 0).then_some(read as usize))
        }
    }

    pub fn cancel(&self) {
        // SAFETY: takes no address.
        unsafe { CancelIoEx(self.handle.as_raw_handle(), null()) };
    }

    fn begin(
        &self,
        mut bytes: Vec<u8>,
        call: impl FnOnce(HANDLE, *mut u8, u32, *mut OVERLAPPED) -> BOOL,
    ) -> Completion {
        let (start, count, completion) = (bytes.as_mut_ptr(), length(bytes.len()), Completion::default());
        let (overlapped, handle) = (OVERLAPPED::default(), Arc::clone(&self.handle));
        let operation =
            Box::into_raw(Box::new(Operation { overlapped, bytes, handle, completion: completion.clone() }));
        if let Err(error) = check(call(self.handle.as_raw_handle(), start, count, operation.cast()))
            && error.raw_os_error() != Some(ERROR_IO_PENDING.cast_signed())
        {
            // SAFETY: an operation that fails at once is not reported, so this is the only call for it.
            unsafe { completed(u32::MAX, 0, operation.cast()) };
        }
        completion
    }
}

/// # Safety
/// It is called once for each `Operation`, when the system has done with that.
unsafe extern "system" fn completed(error: u32, _: u32, overlapped: *mut OVERLAPPED) {
    // SAFETY: the structure is the first field of a box that `begin` has given up.
    let operation = unsafe { Box::from_raw(overlapped.cast::<Operation>()) };
    let _ = operation.completion.0.set(error == 0);
}

impl Completion {
    /// Cancel-safe.
    pub async fn wait(&self) -> io::Result<()> {
        if *self.0.wait().await { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    }
}

/// Of either end. Unlike `PeekNamedPipe`, it shows that the other has closed while bytes are still unread.
pub fn pipe_state(end: &OwnedHandle) -> PipeState {
    let (mut status, mut found) = (IO_STATUS_BLOCK::default(), FILE_PIPE_LOCAL_INFORMATION::default());
    let size = length(size_of_val(&found));
    // SAFETY: writes one of each structure, before it returns. After a failure they are zeros, as for a closed pipe.
    unsafe {
        NtQueryInformationFile(
            end.as_raw_handle(),
            &raw mut status,
            (&raw mut found).cast(),
            size,
            FilePipeLocalInformation,
        )
    };
    PipeState {
        unread: found.ReadDataAvailable as usize,
        is_connected: found.NamedPipeState == FILE_PIPE_CONNECTED_STATE,
    }
}
