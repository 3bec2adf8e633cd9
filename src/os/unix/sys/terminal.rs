//! The system calls of pseudo-terminals.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

use nix::errno::Errno;

/// Opens the command's end of a new terminal, which does not become the host's own.
pub fn open_far_end(master: BorrowedFd) -> io::Result<OwnedFd> {
    // SAFETY: takes no address.
    Errno::result(unsafe { libc::grantpt(master.as_raw_fd()) })?;
    // SAFETY: takes no address.
    Errno::result(unsafe { libc::unlockpt(master.as_raw_fd()) })?;
    open_peer(master, libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC)
}

#[cfg(target_os = "linux")]
fn open_peer(master: BorrowedFd, flags: libc::c_int) -> io::Result<OwnedFd> {
    // SAFETY: takes no address.
    let peer = Errno::result(unsafe { libc::ioctl(master.as_raw_fd(), libc::TIOCGPTPEER, flags) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { std::os::fd::FromRawFd::from_raw_fd(peer) })
}

#[cfg(target_os = "macos")]
fn open_peer(master: BorrowedFd, flags: libc::c_int) -> io::Result<OwnedFd> {
    let mut name = [0_u8; 128];
    // SAFETY: writes a name of at most 128 bytes.
    Errno::result(unsafe { libc::ioctl(master.as_raw_fd(), libc::TIOCPTYGNAME.into(), name.as_mut_ptr()) })?;
    let name = std::ffi::CStr::from_bytes_until_nul(&name).map_err(io::Error::other)?;
    Ok(nix::fcntl::open(name, nix::fcntl::OFlag::from_bits_retain(flags), nix::sys::stat::Mode::empty())?)
}

pub fn set_window_size(master: BorrowedFd, columns: u16, rows: u16) -> io::Result<()> {
    let size = libc::winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: reads one winsize.
    Errno::result(unsafe { libc::ioctl(master.as_raw_fd(), libc::TIOCSWINSZ, &raw const size) })?;
    Ok(())
}

/// Adds a terminal to a Landlock ruleset. The crate can add only to a ruleset that it still owns.
#[cfg(target_os = "linux")]
pub fn allow_terminal(ruleset: BorrowedFd, terminal: BorrowedFd, rights: u64) -> io::Result<()> {
    const PATH_BENEATH: libc::c_int = 1;
    #[repr(C, packed)]
    struct Rule {
        rights: u64,
        fd: i32,
    }

    let (ruleset, rule) = (ruleset.as_raw_fd(), Rule { rights, fd: terminal.as_raw_fd() });
    // SAFETY: reads one rule.
    Errno::result(unsafe { libc::syscall(libc::SYS_landlock_add_rule, ruleset, PATH_BENEATH, &raw const rule, 0) })?;
    Ok(())
}
