//! Makes the command's `connect` calls for it, so that the host's unix sockets are out of its reach and its own are not.
//!
//! A read-only mount does not stop a connection, and a filter cannot read a path. So the call is made here, with a copy
//! of its address. Letting the command go on with it would give another thread the time to change the address or the
//! socket.

use core::ffi::CStr;

use crate::process::proc_path;
use crate::sys::sockets::{self, Notification};
use crate::sys::{self, EACCES, EINVAL, ESRCH, Errno, Fd, confine};

const AF_UNIX: [u8; 2] = 1_u16.to_ne_bytes();
/// That of a `sockaddr_storage`.
const MAX_ADDRESS_BYTES: usize = 128;

/// Takes one call. A child makes it, since it may block.
pub fn serve(listener: &Fd) {
    let Ok(call) = Notification::receive(listener) else { return };
    match sys::fork() {
        Ok(Some(_)) => {}
        Ok(None) => {
            call.answer(listener, connect(&call, listener));
            sys::exit(0);
        }
        Err(errno) => call.answer(listener, Err(errno)),
    }
}

fn connect(call: &Notification, listener: &Fd) -> Result<(), Errno> {
    let [number, address_at, length] = call.arguments();
    // The last byte ends a path that fills the address.
    let mut copy = [0; MAX_ADDRESS_BYTES + 1];
    let address = copy[..MAX_ADDRESS_BYTES].get_mut(..length & 0xffff_ffff).ok_or(EINVAL)?;
    let length = address.len();
    sockets::read_memory(call.thread(), address_at, address)?;
    let caller = Fd::open_folder(proc_path(b"/proc/", call.thread(), &mut [0; 24]).ok_or(ESRCH)?)?;
    let socket = sockets::copy_descriptor(process_of(&caller).ok_or(ESRCH)?, number)?;
    let directory = caller.locate(c"cwd")?;
    // Until here the pid could have been another's.
    call.check_waiting(listener)?;
    confine::drop_capabilities()?;

    let path = CStr::from_bytes_until_nul(&copy[AF_UNIX.len()..]).unwrap_or_default();
    if !copy.starts_with(&AF_UNIX) || path.is_empty() {
        return socket.connect(&copy[..length]);
    }
    let file = match path.to_bytes_with_nul().strip_prefix(b"/proc/self/") {
        Some(own) => caller.locate(CStr::from_bytes_until_nul(own).unwrap_or_default())?,
        None => directory.locate(path)?,
    };
    if file.is_on_read_only_mount()? {
        return Err(EACCES);
    }
    let mut address = [0; 2 + 24];
    let (family, path) = address.split_first_chunk_mut::<2>().ok_or(EINVAL)?;
    *family = AF_UNIX;
    proc_path(b"/proc/self/fd/", file.number(), path.first_chunk_mut().ok_or(EINVAL)?).ok_or(EINVAL)?;
    socket.connect(&address)
}

/// Before Linux 6.9, a descriptor cannot be had from a thread.
fn process_of(thread: &Fd) -> Option<i32> {
    let mut status = [0; 512];
    thread.open(c"status").ok()?.read(&mut status).ok()?;
    let digits = status.split(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(b"Tgid:\t"))?;
    crate::process::decimal(digits)?.try_into().ok()
}
