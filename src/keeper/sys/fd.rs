//! File descriptors.

use core::ffi::CStr;

use super::{Call, Errno, SIGNAL_SET_BYTES, call, signal_set};
use crate::protocol::MAX_FDS;

const O_WRONLY: usize = 0o1;
const O_NONBLOCK: usize = 0o4000;
pub(super) const O_CLOEXEC: usize = 0o2_000_000;
pub(super) const O_PATH: usize = 0o10_000_000;
pub(super) const AT_FDCWD: usize = -100_isize as usize;
const POLLIN: i16 = 1;

/// An open descriptor, closed on drop.
pub struct Fd(pub(super) usize);

impl Fd {
    pub fn inherited(number: i32) -> Self {
        Self(number as usize)
    }

    pub fn open_folder(path: &CStr) -> Result<Self, Errno> {
        open_at(AT_FDCWD, path, 0)
    }

    /// Opens an entry of this folder for reading.
    pub fn open(&self, name: &CStr) -> Result<Self, Errno> {
        open_at(self.0, name, 0)
    }

    /// Finds a file from this folder, without opening it for any use.
    pub fn locate(&self, path: &CStr) -> Result<Self, Errno> {
        open_at(self.0, path, O_PATH)
    }

    pub fn number(&self) -> i32 {
        self.0 as i32
    }

    pub fn has_input(&self) -> bool {
        poll([Some(self)], Some(0))[0] & POLLIN != 0
    }

    pub fn open_to_write(&self, name: &CStr) -> Result<Self, Errno> {
        open_at(self.0, name, O_WRONLY)
    }

    /// A descriptor from which these signals, being blocked, can be read.
    pub fn for_signals(signals: &[i32]) -> Result<Self, Errno> {
        const NEW: usize = -1_isize as usize;
        let set = signal_set(signals);
        // SAFETY: reads one signal set.
        unsafe { call(Call::SignalFd, [NEW, &raw const set as usize, SIGNAL_SET_BYTES, O_CLOEXEC | O_NONBLOCK]) }
            .map(Self)
    }

    /// With its sender, which is 0 for one outside this PID namespace.
    pub fn next_signal(&self) -> Option<(i32, i32)> {
        let mut information = [0; 128];
        self.read(&mut information).ok()?;
        let [signal, sender] = [0, 3].map(|index| i32::from_ne_bytes(information.as_chunks().0[index]));
        Some((signal, sender))
    }

    pub fn read(&self, buffer: &mut [u8]) -> Result<usize, Errno> {
        // SAFETY: writes within the buffer.
        unsafe { call(Call::Read, [self.0, buffer.as_mut_ptr() as usize, buffer.len()]) }
    }

    /// Reads a message from a socket, with the descriptors that came with it. These are numbered upwards.
    pub fn receive(&self, buffer: &mut [u8]) -> Result<(usize, [Option<Self>; MAX_FDS]), Errno> {
        const MSG_CMSG_CLOEXEC: usize = 0x4000_0000;
        /// A `cmsghdr` and its data. The socket asks for no other kind than `SCM_RIGHTS`.
        #[repr(C)]
        struct Rights {
            header: [usize; 2],
            fds: [i32; MAX_FDS],
        }

        let mut rights = Rights { header: [0; 2], fds: [-1; MAX_FDS] };
        let vector = [buffer.as_mut_ptr() as usize, buffer.len()];
        // A `msghdr`: no sender's name, one buffer, the room for descriptors, and flags.
        let mut message = [0, 0, &raw const vector as usize, 1, &raw mut rights as usize, size_of::<Rights>(), 0];
        // SAFETY: writes within the buffer, `rights` and `message`.
        let length = unsafe { call(Call::RecvMsg, [self.0, &raw mut message as usize, MSG_CMSG_CLOEXEC]) }?;
        Ok((length, rights.fds.map(|fd| usize::try_from(fd).ok().map(Self))))
    }

    /// Makes another number stand for this descriptor too, and stay open across an exec.
    pub fn copy_to(&self, number: usize) -> Result<(), Errno> {
        // SAFETY: takes no address.
        unsafe { call(Call::Dup3, [self.0, number]) }.map(drop)
    }

    /// Makes this folder the working directory.
    pub fn enter(&self) -> Result<(), Errno> {
        // SAFETY: takes no address.
        unsafe { call(Call::Fchdir, [self.0]) }.map(drop)
    }

    /// Makes this the controlling terminal of the session that this process leads.
    pub fn control_session(&self) -> Result<(), Errno> {
        const TIOCSCTTY: usize = 0x540e;
        // SAFETY: takes no address.
        unsafe { call(Call::Ioctl, [self.0, TIOCSCTTY]) }.map(drop)
    }

    pub fn close_on_exec(&self) -> Result<(), Errno> {
        const F_SETFD: usize = 2;
        const FD_CLOEXEC: usize = 1;
        // SAFETY: takes no address.
        unsafe { call(Call::Fcntl, [self.0, F_SETFD, FD_CLOEXEC]) }.map(drop)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), Errno> {
        // SAFETY: reads within the slice.
        unsafe { call(Call::Write, [self.0, bytes.as_ptr() as usize, bytes.len()]) }.map(drop)
    }

    /// A failure means that the peer has gone, which the next read shows.
    pub fn send(&self, message: &[u8]) {
        let _ = self.write(message);
    }

    /// Signals the process whose /proc folder this is.
    pub fn signal_process(&self, signal: i32) -> Result<(), Errno> {
        // SAFETY: takes no address but null.
        unsafe { call(Call::PidfdSendSignal, [self.0, signal as usize]) }.map(drop)
    }

    pub fn remove_folder(&self, name: &CStr) -> Result<(), Errno> {
        const AT_REMOVEDIR: usize = 0x200;
        // SAFETY: reads a terminated string.
        unsafe { call(Call::UnlinkAt, [self.0, name.as_ptr() as usize, AT_REMOVEDIR]) }.map(drop)
    }

    pub fn each_subfolder(&self, visit: &mut dyn FnMut(&CStr)) {
        // The layout of `linux_dirent64`.
        const LENGTH_AT: usize = 16;
        const KIND_AT: usize = 18;
        const NAME_AT: usize = 19;
        const DT_DIR: u8 = 4;

        let mut buffer = [0_u8; 2048];
        // SAFETY: writes within the buffer.
        while let Ok(filled @ 1..) = unsafe { call(Call::GetDents, [self.0, &raw mut buffer as usize, buffer.len()]) } {
            let mut entries = &buffer[..filled];
            while entries.len() > NAME_AT {
                let length = u16::from_ne_bytes([entries[LENGTH_AT], entries[LENGTH_AT + 1]]);
                let name = CStr::from_bytes_until_nul(&entries[NAME_AT..]).unwrap_or_default();
                if entries[KIND_AT] == DT_DIR && !matches!(name.to_bytes(), [b'.'] | [b'.', b'.']) {
                    visit(name);
                }
                entries = &entries[length.into()..];
            }
        }
    }
}

impl Drop for Fd {
    fn drop(&mut self) {
        // SAFETY: takes no address.
        let _ = unsafe { call(Call::Close, [self.0]) };
    }
}

fn open_at(folder: usize, name: &CStr, flags: usize) -> Result<Fd, Errno> {
    // SAFETY: reads a terminated string.
    unsafe { call(Call::OpenAt, [folder, name.as_ptr() as usize, flags | O_CLOEXEC]) }.map(Fd)
}

/// Waits until one of `fds` can be read or has closed, or the time is up, and says which are ready.
pub fn wait_readable<const N: usize>(fds: [Option<&Fd>; N], timeout_ms: Option<i64>) -> [bool; N] {
    poll(fds, timeout_ms).map(|events| events != 0)
}

fn poll<const N: usize>(fds: [Option<&Fd>; N], timeout_ms: Option<i64>) -> [i16; N] {
    const SKIPPED: i32 = -1;
    #[repr(C)]
    struct PollFd {
        fd: i32,
        events: i16,
        returned: i16,
    }

    let mut polled = fds.map(|fd| PollFd { fd: fd.map_or(SKIPPED, |fd| fd.0 as i32), events: POLLIN, returned: 0 });
    let mut timeout = timeout_ms.map(|ms| [ms / 1000, ms % 1000 * 1_000_000]);
    let timeout = timeout.as_mut().map_or(0, |timespec| timespec.as_mut_ptr() as usize);
    // SAFETY: updates `N` pollfds and one timespec, or none if its address is null.
    let _ = unsafe { call(Call::Ppoll, [polled.as_mut_ptr() as usize, N, timeout]) };
    polled.map(|fd| fd.returned)
}
