//! Sockets, and the calls that a filter passes on.

use super::fd::O_CLOEXEC;
use super::{Call, EFAULT, Errno, Fd, call};
use crate::protocol::MAX_FDS;

const AF_UNIX: usize = 1;
const AF_INET: u16 = 2;
const AF_INET6: u16 = 10;

pub fn tcp(ipv6: bool) -> Result<Fd, Errno> {
    const SOCK_STREAM: usize = 1;
    // SAFETY: takes no address.
    unsafe { call(Call::Socket, [if ipv6 { AF_INET6 } else { AF_INET }.into(), SOCK_STREAM | O_CLOEXEC]) }.map(Fd)
}

pub fn pair() -> Result<[Fd; 2], Errno> {
    const SOCK_SEQPACKET: usize = 5;
    let mut ends = [0_i32; 2];
    // SAFETY: writes two ints.
    unsafe { call(Call::SocketPair, [AF_UNIX, SOCK_SEQPACKET | O_CLOEXEC, 0, &raw mut ends as usize]) }?;
    Ok(ends.map(Fd::inherited))
}

pub fn raise_loopback() -> Result<(), Errno> {
    const SIOCSIFFLAGS: usize = 0x8914;
    const FLAGS_AT: usize = 16;
    const IFF_UP: u8 = 1;
    let mut request = [0_u8; 40];
    (request[0], request[1], request[FLAGS_AT]) = (b'l', b'o', IFF_UP);
    let socket = tcp(false)?;
    // SAFETY: reads one `ifreq`, which is 40 bytes.
    unsafe { call(Call::Ioctl, [socket.0, SIOCSIFFLAGS, &raw const request as usize]) }.map(drop)
}

pub fn listen(host: &[u8], port: u16) -> Result<Fd, Errno> {
    const BACKLOG: usize = 1024;
    // A `sockaddr_in6`, or a `sockaddr_in` with room to spare.
    let (mut address, ipv6) = ([0_u8; 28], host.len() > 4);
    let (family, host_at) = if ipv6 { (AF_INET6, 8) } else { (AF_INET, 4) };
    ([address[0], address[1]], [address[2], address[3]]) = (family.to_ne_bytes(), port.to_be_bytes());
    address[host_at..].iter_mut().zip(host).for_each(|(place, byte)| *place = *byte);
    let socket = tcp(ipv6)?;
    // SAFETY: reads within the address.
    unsafe { call(Call::Bind, [socket.0, &raw const address as usize, size_of_val(&address)]) }?;
    // SAFETY: takes no address.
    unsafe { call(Call::Listen, [socket.0, BACKLOG]) }.map(|_| socket)
}

pub fn read_memory(thread: i32, address: usize, buffer: &mut [u8]) -> Result<(), Errno> {
    let (ours, theirs) = ([buffer.as_mut_ptr() as usize, buffer.len()], [address, buffer.len()]);
    // SAFETY: reads two iovecs, and writes within the buffer. The other address is the other process's.
    let length = unsafe {
        call(Call::ProcessVmReadv, [thread as usize, &raw const ours as usize, 1, &raw const theirs as usize, 1])
    }?;
    if length == buffer.len() { Ok(()) } else { Err(EFAULT) }
}

pub fn copy_descriptor(pid: i32, number: usize) -> Result<Fd, Errno> {
    // SAFETY: takes no address.
    let process = Fd(unsafe { call(Call::PidfdOpen, [pid as usize]) }?);
    // SAFETY: takes no address.
    unsafe { call(Call::PidfdGetFd, [process.0, number]) }.map(Fd)
}

/// A `seccomp_notif`: an id, the thread, the call, where it was made, and its six arguments.
pub struct Notification([u64; 10]);

impl Notification {
    pub fn receive(listener: &Fd) -> Result<Self, Errno> {
        const NOTIF_RECV: usize = 0xc050_2100;
        let mut call_made = Self([0; 10]);
        // SAFETY: writes one `seccomp_notif`.
        unsafe { call(Call::Ioctl, [listener.0, NOTIF_RECV, &raw mut call_made.0 as usize]) }.map(|_| call_made)
    }

    pub fn thread(&self) -> i32 {
        self.0[1] as i32
    }

    pub fn arguments(&self) -> [usize; 3] {
        [4, 5, 6].map(|index| self.0[index] as usize)
    }

    pub fn first_integer(&self) -> i32 {
        self.0[4] as i32
    }

    pub fn check_waiting(&self, listener: &Fd) -> Result<(), Errno> {
        const NOTIF_ID_VALID: usize = 0x4008_2102;
        // SAFETY: reads one 64-bit number.
        unsafe { call(Call::Ioctl, [listener.0, NOTIF_ID_VALID, &raw const self.0 as usize]) }.map(drop)
    }

    pub fn answer(&self, listener: &Fd, result: Result<(), Errno>) {
        self.respond(listener, result.err().map_or(0, |Errno(errno)| -errno), 0);
    }

    /// Only for a call that was judged by its registers alone: its memory can still change.
    pub fn let_through(&self, listener: &Fd) {
        const CONTINUE: u64 = 1;
        self.respond(listener, 0, CONTINUE);
    }

    fn respond(&self, listener: &Fd, error: i32, flags: u64) {
        const NOTIF_SEND: usize = 0xc018_2101;
        // The id, the call's value, and then its error and flags.
        let mut response = [self.0[0], 0, u64::from(error as u32) | flags << 32];
        // SAFETY: reads one `seccomp_notif_resp`.
        let _ = unsafe { call(Call::Ioctl, [listener.0, NOTIF_SEND, &raw mut response as usize]) };
    }
}

impl Fd {
    pub fn connect(&self, address: &[u8]) -> Result<(), Errno> {
        // SAFETY: reads within the slice.
        unsafe { call(Call::Connect, [self.0, address.as_ptr() as usize, address.len()]) }.map(drop)
    }

    /// Sends one byte, with those of the descriptors that there are.
    #[expect(clippy::needless_pass_by_value, reason = "they are closed once they are sent")]
    pub fn send_descriptors<const N: usize>(&self, fds: [Option<Self>; N]) -> Result<(), Errno> {
        const SOL_SOCKET_AND_SCM_RIGHTS: usize = 1 | 1 << 32;
        const DONT_WAIT_OR_SIGNAL: usize = 0x40 | 0x4000;
        /// A `cmsghdr` and its data.
        #[repr(C)]
        struct Rights {
            header: [usize; 2],
            fds: [i32; MAX_FDS],
        }

        let mut rights = Rights { header: [size_of::<[usize; 2]>(), SOL_SOCKET_AND_SCM_RIGHTS], fds: [0; MAX_FDS] };
        for (place, fd) in rights.fds.iter_mut().zip(fds.iter().flatten()) {
            *place = fd.number();
            rights.header[0] += size_of::<i32>();
        }
        let vector = [c"".as_ptr() as usize, 1];
        let message = [0, 0, &raw const vector as usize, 1, &raw const rights as usize, rights.header[0], 0];
        // SAFETY: reads one `msghdr`, one byte, and the filled part of `rights`.
        unsafe { call(Call::SendMsg, [self.0, &raw const message as usize, DONT_WAIT_OR_SIGNAL]) }.map(drop)
    }
}
