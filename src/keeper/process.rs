//! One process, through its open /proc folder.

use core::ffi::CStr;

use crate::sys::{self, Fd};

/// How the arguments of a private folder's guard begin.
const GUARD_MARK: &[u8] = b"sh\0-c\0# hostrun-guard\n";

pub struct Process {
    folder: Fd,
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    pub state: u8,
    /// The low bits of the start time, in clock ticks.
    pub started: u32,
    has_threads: bool,
    is_sh: bool,
    /// The signals that have a handler, and that the first thread does not block.
    awaited: i64,
}

impl Process {
    pub fn open(pid: i32) -> Option<Self> {
        let mut path = [0; 24];
        let folder = Fd::open_folder(proc_path(b"/proc/", pid, &mut path)?).ok()?;
        let mut stat = [0; 1024];
        let length = folder.open(c"stat").ok()?.read(&mut stat).ok()?;
        let is_sh = stat.iter().skip_while(|byte| **byte != b'(').take(4).eq(b"(sh)");
        // The process's name comes before the last parenthesis, and may hold anything.
        let mut fields = stat.get(..length)?.rsplit(|byte| *byte == b')').next()?.split(|byte| *byte == b' ');
        let state = *fields.nth(1)?.first()?;
        let parent = decimal(fields.next()?)?.try_into().ok()?;
        let group = fields.next().and_then(decimal).and_then(|group| group.try_into().ok()).unwrap_or(0);
        let has_threads = decimal(fields.nth(14)?)? > 1;
        let started = (decimal(fields.nth(1)?)? & 0xffff_ffff).try_into().ok()?;
        let [blocked, caught] = [9, 1].map(|skipped| fields.nth(skipped).and_then(decimal).unwrap_or(0));
        Some(Self { folder, pid, parent, group, state, started, has_threads, is_sh, awaited: caught & !blocked })
    }

    /// A thread has a folder in /proc too, and gVisor lists threads among a process's children.
    pub fn is_thread(&self) -> bool {
        self.has_threads && sys::signal_first_thread(self.pid, 0) == Err(sys::ESRCH)
    }

    pub fn is_guard(&self) -> bool {
        // Reading the arguments of a process that is stuck in the kernel can hang, so only a shell's are read.
        if !self.is_sh {
            return false;
        }
        let mut start = [0; GUARD_MARK.len()];
        let read = self.folder.open(c"cmdline").and_then(|arguments| arguments.read(&mut start));
        read.is_ok() && start.iter().eq(GUARD_MARK)
    }

    /// As `kill` would if the process ran. That prefers the first thread, but of a stopped process any thread takes
    /// the signal. Python, for one, runs its handlers on the first, which would sleep on.
    pub fn signal_stopped(&self, signal: i32) {
        let is_for_first = self.has_threads && self.state != b'Z' && self.awaited >> (signal - 1) & 1 == 1;
        if !is_for_first || sys::signal_first_thread(self.pid, signal).is_err() {
            self.signal(signal);
        }
    }

    pub fn signal(&self, signal: i32) {
        // Before Linux 5.1, and under some seccomp filters, the start time that was just checked is the only pin.
        if self.folder.signal_process(signal).is_err_and(|errno| errno != sys::ESRCH) {
            sys::signal_pid(self.pid, signal);
        }
    }

    /// Each thread has its own list of children.
    pub fn each_child(&self, visit: &mut dyn FnMut(i32)) {
        let Ok(threads) = self.folder.open(c"task") else { return };
        threads.each_subfolder(&mut |thread| {
            let Ok(children) = threads.open(thread).and_then(|thread| thread.open(c"children")) else { return };
            let mut pid = 0;
            let mut text = [0; 4096];
            while let Ok(length @ 1..) = children.read(&mut text) {
                for byte in text.iter().take(length) {
                    match byte {
                        b'0'..=b'9' => pid = pid * 10 + i32::from(byte - b'0'),
                        _ => visit(core::mem::take(&mut pid)),
                    }
                }
            }
        });
    }
}

pub fn proc_path<'a>(prefix: &[u8], number: i32, buffer: &'a mut [u8; 24]) -> Option<&'a CStr> {
    let digits = number.checked_ilog10()? as usize + 1;
    buffer.get_mut(..prefix.len())?.copy_from_slice(prefix);
    let mut rest = number;
    for place in buffer[prefix.len()..].iter_mut().take(digits).rev() {
        *place = b'0' + u8::try_from(rest % 10).ok()?;
        rest /= 10;
    }
    CStr::from_bytes_until_nul(buffer).ok()
}

pub fn decimal(digits: &[u8]) -> Option<i64> {
    digits.first()?;
    digits
        .iter()
        .try_fold(0_i64, |number, digit| number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into()))
}
