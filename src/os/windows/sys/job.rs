//! A job object: a set of processes that none of them can leave, and that all their children join.

use std::collections::HashSet;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::time::Duration;

use windows_sys::Win32::Foundation::{ERROR_MORE_DATA, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::IO::{CreateIoCompletionPort, GetQueuedCompletionStatus};
use windows_sys::Win32::System::JobObjects::{
    CreateJobObjectW, JOB_OBJECT_LIMIT_ACTIVE_PROCESS, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_JOB_MEMORY, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_ASSOCIATE_COMPLETION_PORT,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JOBOBJECTINFOCLASS,
    JobObjectAssociateCompletionPortInformation, JobObjectBasicAccountingInformation, JobObjectBasicProcessIdList,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::SystemServices::{
    JOB_OBJECT_MSG_ACTIVE_PROCESS_LIMIT, JOB_OBJECT_MSG_JOB_MEMORY_LIMIT,
};

use super::{Process, TERMINATED, check, length, own};
use crate::os::Resources;

/// Only the host has its handle, so the members end with the host, however that ends. Neither kind of breakaway is
/// allowed: Git Bash takes one whenever it is offered.
#[derive(Debug)]
pub struct Job {
    pub(super) handle: OwnedHandle,
    /// Where the system tells of a limit, if there is one.
    port: Option<OwnedHandle>,
}

/// The system refuses the allocation or the start that would pass one.
#[derive(Clone, Copy, Debug, Default)]
pub struct JobLimits {
    pub memory_bytes: Option<u64>,
    pub processes: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Memory,
    Processes,
}

impl Job {
    pub fn create(limits: JobLimits) -> io::Result<Self> {
        let mut wanted = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        let basic = &mut wanted.BasicLimitInformation;
        // A crash would otherwise wait for somebody to close a dialog.
        basic.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        if let Some(processes) = limits.processes {
            basic.LimitFlags |= JOB_OBJECT_LIMIT_ACTIVE_PROCESS;
            basic.ActiveProcessLimit = length(processes);
        }
        if let Some(bytes) = limits.memory_bytes {
            basic.LimitFlags |= JOB_OBJECT_LIMIT_JOB_MEMORY;
            wanted.JobMemoryLimit = bytes.try_into().unwrap_or(usize::MAX);
        }
        // SAFETY: both handles are new, and each structure is the one of its class.
        unsafe {
            let mut job = Self { handle: own(CreateJobObjectW(null(), null()))?, port: None };
            job.set(JobObjectExtendedLimitInformation, &wanted)?;
            if limits.memory_bytes.is_some() || limits.processes.is_some() {
                let port = own(CreateIoCompletionPort(INVALID_HANDLE_VALUE, null_mut(), 0, 1))?;
                let link = JOBOBJECT_ASSOCIATE_COMPLETION_PORT {
                    CompletionKey: null_mut(),
                    CompletionPort: port.as_raw_handle(),
                };
                job.set(JobObjectAssociateCompletionPortInformation, &link)?;
                job.port = Some(port);
            }
            Ok(job)
        }
    }

    /// The members end soon after.
    pub fn terminate(&self) {
        // SAFETY: takes no address.
        unsafe { TerminateJobObject(self.handle.as_raw_handle(), TERMINATED) };
    }

    pub fn is_empty(&self) -> bool {
        self.accounts().is_ok_and(|accounts| accounts.ActiveProcesses == 0)
    }

    /// The members that could be opened, and whether those are all. A listed pid may be a stranger's by the time that
    /// it is opened, so the list is read again while the handles hold the pids.
    pub fn members(&self) -> (Vec<Process>, bool) {
        let mut opened: Vec<_> = self.pids().unwrap_or_default().into_iter().filter_map(Process::open).collect();
        let Ok(pids) = self.pids() else { return (Vec::new(), false) };
        opened.retain(|process| pids.contains(&process.pid()));
        let are_all = opened.len() == pids.len();
        (opened, are_all)
    }

    fn pids(&self) -> io::Result<HashSet<i32>> {
        // Two counts of 32 bits, and then the pids.
        const HEAD: usize = 8 / size_of::<usize>();
        let mut list = vec![0_usize; 64];
        loop {
            // SAFETY: the list is plain numbers.
            match unsafe { self.query(JobObjectBasicProcessIdList, list.as_mut_slice()) } {
                Err(error) if error.raw_os_error() == Some(ERROR_MORE_DATA.cast_signed()) => {
                    list = vec![0; list.len() * 4];
                }
                outcome => break outcome?,
            }
        }
        Ok(list[HEAD..].iter().take_while(|pid| **pid != 0).filter_map(|pid| i32::try_from(*pid).ok()).collect())
    }

    /// The next limit for which the system has refused a member something. It does not wait.
    pub fn next_refusal(&self) -> Option<Limit> {
        let port = self.port.as_ref()?.as_raw_handle();
        let (mut message, mut key, mut pid) = (0, 0, null_mut());
        // SAFETY: writes three numbers.
        while unsafe { GetQueuedCompletionStatus(port, &raw mut message, &raw mut key, &raw mut pid, 0) } != 0 {
            match message {
                JOB_OBJECT_MSG_JOB_MEMORY_LIMIT => return Some(Limit::Memory),
                JOB_OBJECT_MSG_ACTIVE_PROCESS_LIMIT => return Some(Limit::Processes),
                _ => {}
            }
        }
        None
    }

    /// Of all that ever were members.
    pub fn resources(&self) -> Resources {
        let (accounts, mut peaks) =
            (self.accounts().unwrap_or_default(), JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default());
        // SAFETY: the structure is plain numbers.
        let _ = unsafe { self.query(JobObjectExtendedLimitInformation, &mut peaks) };
        let time = |ticks: i64| Duration::from_micros(ticks.unsigned_abs() / 10);
        let max_rss_bytes = peaks.PeakProcessMemoryUsed as u64;
        Resources { user: time(accounts.TotalUserTime), system: time(accounts.TotalKernelTime), max_rss_bytes }
    }

    fn accounts(&self) -> io::Result<JOBOBJECT_BASIC_ACCOUNTING_INFORMATION> {
        let mut accounts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        // SAFETY: the structure is plain numbers.
        unsafe { self.query(JobObjectBasicAccountingInformation, &mut accounts) }.map(|()| accounts)
    }

    /// # Safety
    /// Any bytes are a valid `T`.
    unsafe fn query<T: ?Sized>(&self, class: JOBOBJECTINFOCLASS, found: &mut T) -> io::Result<()> {
        let (job, size) = (self.handle.as_raw_handle(), length(size_of_val(found)));
        // SAFETY: writes at most the size that is given.
        check(unsafe { QueryInformationJobObject(job, class, (&raw mut *found).cast(), size, null_mut()) })
    }

    /// # Safety
    /// `T` is the structure of `class`.
    unsafe fn set<T>(&self, class: JOBOBJECTINFOCLASS, value: &T) -> io::Result<()> {
        let (job, size) = (self.handle.as_raw_handle(), length(size_of::<T>()));
        // SAFETY: reads the size that is given.
        check(unsafe { SetInformationJobObject(job, class, (&raw const *value).cast(), size) })
    }
}
