//! Namespaces, users, capabilities, Landlock and seccomp.

use core::ffi::CStr;

use super::{Call, EINVAL, Errno, Fd, SIGCHLD, SIGKILL, call};

/// As [`super::fork`]. The child is process 1 of new namespaces, where it has the same user and group as before.
pub fn fork_into_new_namespaces() -> Result<Option<i32>, Errno> {
    const USER_MOUNT_PID_IPC_NET: usize = 0x1000_0000 | 0x2_0000 | 0x2000_0000 | 0x800_0000 | 0x4000_0000;
    // SAFETY: takes no address.
    let [user, group] = [Call::GetEuid, Call::GetEgid].map(|id| unsafe { call(id, []) }.unwrap_or_default());
    // SAFETY: without a stack it is a fork, and this program has one thread.
    let pid = unsafe { call(Call::Clone, [USER_MOUNT_PID_IPC_NET | SIGCHLD as usize]) }?;
    if pid == 0 {
        let own = Fd::open_folder(c"/proc/self")?;
        own.open_to_write(c"setgroups")?.write(b"deny")?;
        map_to_itself(&own, c"uid_map", user)?;
        map_to_itself(&own, c"gid_map", group)?;
    }
    Ok((pid != 0).then_some(pid as i32))
}

fn map_to_itself(own: &Fd, map: &CStr, mut id: usize) -> Result<(), Errno> {
    let mut line = *b"0000000000 0000000000 1";
    for place in (0..10).rev() {
        line[place] += (id % 10) as u8;
        line[place + 11] = line[place];
        id /= 10;
    }
    own.open_to_write(map)?.write(&line)
}

/// The keeper within dies with the one outside, and the command can read neither its memory nor its descriptors.
pub fn shield() -> Result<(), Errno> {
    const PR_SET_PDEATHSIG: usize = 1;
    const PR_SET_DUMPABLE: usize = 4;
    control(PR_SET_PDEATHSIG, SIGKILL as usize).and_then(|()| control(PR_SET_DUMPABLE, 0))
}

/// Without `no_new_privs`, root would get its capabilities back at the next exec.
pub fn give_up_privileges(in_namespaces: bool) -> Result<(), Errno> {
    const PR_SET_SECUREBITS: usize = 28;
    const PR_SET_NO_NEW_PRIVS: usize = 38;
    const ROOT_IS_ORDINARY_FOR_GOOD: usize = 0x2f;
    control(PR_SET_NO_NEW_PRIVS, 1)?;
    // Outside a namespace of its own, only root can set these, and only root needs them.
    control(PR_SET_SECUREBITS, ROOT_IS_ORDINARY_FOR_GOOD)
        .or_else(|errno| if in_namespaces { Err(errno) } else { Ok(()) })?;
    drop_capabilities()
}

/// An id of `u32::MAX` stays as it is. As in Node, further groups are dropped where that is allowed.
pub fn become_user(ids: [u32; 2]) -> Result<(), Errno> {
    let [user, group] = ids.map(|id| [id as usize; 3]);
    // SAFETY: takes no address but null.
    let _ = unsafe { call(Call::SetGroups, []) };
    // SAFETY: takes no address.
    unsafe { call(Call::SetResGid, group) }?;
    // SAFETY: takes no address.
    unsafe { call(Call::SetResUid, user) }.map(drop)
}

pub fn drop_capabilities() -> Result<(), Errno> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut header, none) = ([VERSION_3, 0], [0_u32; 6]);
    // SAFETY: updates one header, and reads two sets of three 32-bit numbers.
    unsafe { call(Call::CapSet, [&raw mut header as usize, &raw const none as usize]) }.map(drop)
}

fn control(option: usize, value: usize) -> Result<(), Errno> {
    // SAFETY: none of the options that this file gives takes an address.
    unsafe { call(Call::Prctl, [option, value]) }.map(drop)
}

pub fn allow_write(ruleset: &Fd, beneath: &Fd) -> Result<(), Errno> {
    const PATH_BENEATH: usize = 1;
    const WRITE_FILE: u64 = 2;
    // The kernel's is packed, and ends after the descriptor's four bytes.
    let rule = [WRITE_FILE, beneath.0 as u64];
    // SAFETY: reads one `landlock_path_beneath_attr`, which is 12 bytes.
    unsafe { call(Call::LandlockAddRule, [ruleset.0, PATH_BENEATH, &raw const rule as usize]) }.map(drop)
}

pub fn restrict(ruleset: &Fd) -> Result<(), Errno> {
    // SAFETY: takes no address.
    unsafe { call(Call::LandlockRestrictSelf, [ruleset.0]) }.map(drop)
}

pub fn filter(program: &[u8]) -> Result<(), Errno> {
    install(program, 0).map(drop)
}

pub fn filter_with_listener(program: &[u8]) -> Result<Fd, Errno> {
    const NEW_LISTENER: usize = 8;
    // From Linux 5.19. Without it, a signal makes the command repeat a call that has already been made for it.
    const WAIT_KILLABLE: usize = 32;
    match install(program, NEW_LISTENER | WAIT_KILLABLE) {
        Err(EINVAL) => install(program, NEW_LISTENER),
        installed => installed,
    }
    .map(Fd)
}

fn install(program: &[u8], flags: usize) -> Result<usize, Errno> {
    const SET_MODE_FILTER: usize = 1;
    const INSTRUCTION_BYTES: usize = 8;
    // Before Linux 5.16 a filter would also turn on a slow mitigation.
    const SPECULATION_ALLOWED: usize = 4;
    let description = [program.len() / INSTRUCTION_BYTES, program.as_ptr() as usize];
    // SAFETY: reads one `sock_fprog`, and the instructions that it counts.
    unsafe { call(Call::Seccomp, [SET_MODE_FILTER, flags | SPECULATION_ALLOWED, &raw const description as usize]) }
}

impl Fd {
    pub fn join_namespace(&self) -> Result<(), Errno> {
        // SAFETY: takes no address.
        unsafe { call(Call::SetNs, [self.0]) }.map(drop)
    }
}
