//! One process, by a handle that keeps its pid from being given out again.

use std::ffi::{OsString, c_void};
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use windows_sys::Win32::Foundation::{FALSE, FILETIME, HANDLE, INVALID_HANDLE_VALUE, MAX_PATH, WAIT_OBJECT_0};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{
    GetExitCodeProcess, GetProcessTimes, INFINITE, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE,
    PROCESS_TERMINATE, QueryFullProcessImageNameW, RegisterWaitForSingleObject, TerminateProcess, UnregisterWaitEx,
    WT_EXECUTEINWAITTHREAD, WT_EXECUTEONLYONCE, WaitForSingleObject,
};

use super::{check, length, own};
use crate::os::HeldMemory;

/// The exit code of a process that hostrun has ended, as of one that Node has.
pub const TERMINATED: u32 = 1;

/// For when the system has no thread to wait with.
const EXIT_POLL: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub struct Process {
    pub(super) handle: OwnedHandle,
    pub(super) pid: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Listed {
    pub pid: i32,
    /// With the pid, it names one process for good.
    pub started: u64,
}

impl Process {
    /// To look at, and to wait for.
    pub fn open(pid: i32) -> Option<Self> {
        Self::open_with(pid, 0)
    }

    pub fn open_to_terminate(pid: i32) -> Option<Self> {
        Self::open_with(pid, PROCESS_TERMINATE)
    }

    fn open_with(pid: i32, access: u32) -> Option<Self> {
        // The system ignores the lowest two bits, so a made-up number could name a neighbour.
        let pid = u32::try_from(pid).ok().filter(|pid| pid % 4 == 0)?;
        let access = access | PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE;
        // SAFETY: takes no address, and the handle is new.
        Some(Self { handle: unsafe { own(OpenProcess(access, FALSE, pid)) }.ok()?, pid })
    }

    pub fn pid(&self) -> i32 {
        self.pid.cast_signed()
    }

    /// By then it has closed its files.
    pub fn has_ended(&self) -> bool {
        // SAFETY: takes no address.
        unsafe { WaitForSingleObject(self.handle.as_raw_handle(), 0) == WAIT_OBJECT_0 }
    }

    /// Cancel-safe.
    pub async fn ended(&self) {
        while !self.has_ended() {
            match self.watch() {
                Some(watch) => watch.ended.notified().await,
                None => tokio::time::sleep(EXIT_POLL).await,
            }
        }
    }

    /// `None` while it runs.
    pub fn exit_code(&self) -> Option<u32> {
        let mut code = 0;
        // SAFETY: writes one number.
        (self.has_ended() && unsafe { GetExitCodeProcess(self.handle.as_raw_handle(), &raw mut code) } != 0)
            .then_some(code)
    }

    pub fn terminate(&self) {
        // SAFETY: takes no address.
        unsafe { TerminateProcess(self.handle.as_raw_handle(), TERMINATED) };
    }

    /// In microseconds since 1970, which a JavaScript number holds exactly.
    pub fn started(&self) -> Option<u64> {
        const MICROSECONDS_BEFORE_1970: u64 = 11_644_473_600_000_000;
        let [mut created, mut exited, mut system, mut user] = [FILETIME::default(); 4];
        let handle = self.handle.as_raw_handle();
        // SAFETY: writes four times.
        check(unsafe { GetProcessTimes(handle, &raw mut created, &raw mut exited, &raw mut system, &raw mut user) })
            .ok()?;
        let ticks = u64::from(created.dwHighDateTime) << 32 | u64::from(created.dwLowDateTime);
        (ticks / 10).checked_sub(MICROSECONDS_BEFORE_1970)
    }

    /// Its program's file, unless that has a very long path.
    pub fn image(&self) -> Option<PathBuf> {
        let (mut buffer, mut count) = ([0; MAX_PATH as usize], MAX_PATH);
        // SAFETY: writes at most the length that is given, and the length that it used.
        check(unsafe {
            QueryFullProcessImageNameW(self.handle.as_raw_handle(), 0, buffer.as_mut_ptr(), &raw mut count)
        })
        .ok()?;
        Some(OsString::from_wide(buffer.get(..count as usize)?).into())
    }

    fn committed_bytes(&self) -> Option<u64> {
        let mut counters = PROCESS_MEMORY_COUNTERS::default();
        let size = length(size_of_val(&counters));
        // SAFETY: writes at most the size that is given.
        check(unsafe { K32GetProcessMemoryInfo(self.handle.as_raw_handle(), &raw mut counters, size) }).ok()?;
        Some(counters.PagefileUsage as u64)
    }

    fn watch(&self) -> Option<ExitWatch<'_>> {
        unsafe extern "system" fn notify(ended: *mut c_void, _: bool) {
            // SAFETY: the watch keeps it until this call has returned.
            unsafe { &*ended.cast::<Notify>() }.notify_one();
        }
        let (ended, mut wait) = (Arc::new(Notify::new()), null_mut());
        let (handle, flags) = (self.handle.as_raw_handle(), WT_EXECUTEONLYONCE | WT_EXECUTEINWAITTHREAD);
        // SAFETY: writes one handle. The watch ends the wait before the process's handle or `ended` can go.
        check(unsafe {
            RegisterWaitForSingleObject(
                &raw mut wait,
                handle,
                Some(notify),
                Arc::as_ptr(&ended).cast(),
                INFINITE,
                flags,
            )
        })
        .ok()?;
        Some(ExitWatch { wait, ended, _process: self })
    }
}

struct ExitWatch<'a> {
    wait: HANDLE,
    ended: Arc<Notify>,
    _process: &'a Process,
}

// SAFETY: any thread may end a wait.
unsafe impl Send for ExitWatch<'_> {}

impl Drop for ExitWatch<'_> {
    fn drop(&mut self) {
        // SAFETY: the wait is ended once. With this argument the call returns only when no callback is running.
        unsafe { UnregisterWaitEx(self.wait, INVALID_HANDLE_VALUE) };
    }
}

/// Each pid with its parent's, which may have ended and been given out again.
pub fn parents() -> Option<Vec<(i32, i32)>> {
    let mut entry = PROCESSENTRY32W { dwSize: length(size_of::<PROCESSENTRY32W>()), ..PROCESSENTRY32W::default() };
    let mut found = Vec::new();
    // SAFETY: the handle is new, and each call writes one entry of the size that is set.
    unsafe {
        let snapshot = own(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0)).ok()?;
        let mut more = Process32FirstW(snapshot.as_raw_handle(), &raw mut entry);
        while more != 0 {
            found.push((entry.th32ProcessID.cast_signed(), entry.th32ParentProcessID.cast_signed()));
            more = Process32NextW(snapshot.as_raw_handle(), &raw mut entry);
        }
    }
    Some(found)
}

/// Of a living process. With the pid, it names one for good.
pub fn start_time(pid: i32) -> Option<u64> {
    Process::open(pid).filter(|process| !process.has_ended())?.started()
}

/// A job always lists its members.
pub fn has_process_table() -> bool {
    true
}

/// The private memory that it has committed, which is also what a job's limit counts.
pub fn held_memory(pid: i32) -> Option<HeldMemory> {
    Process::open(pid)?.committed_bytes().map(|bytes| HeldMemory { at_least: bytes, at_most: bytes })
}

pub fn memory_share(process: &Listed) -> u64 {
    held_memory(process.pid).unwrap_or_default().at_most
}
