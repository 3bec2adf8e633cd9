//! The system calls that a confined command may not make.

use std::sync::LazyLock;

use seccompiler::SeccompCmpArgLen::Dword;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule, sock_filter};

const LOAD_NUMBER: sock_filter = sock_filter { code: 0x20, jt: 0, jf: 0, k: 0 };
const JUMP: u16 = 0x05;
const JUMP_IF_AT_LEAST: u16 = 0x35;
const RETURN: u16 = 0x06;

/// The same calls have other numbers from here on, for x32 programs.
const FIRST_X32_CALL: u32 = 0x4000_0000;
/// Takes the flags off a socket's type.
const SOCKET_TYPE: u64 = 0xf;

/// A call, and the cases in which it is meant. In each case all conditions hold. Without cases it is always meant.
pub type Calls = Vec<(libc::c_long, Vec<Vec<Condition>>)>;
/// The place of an argument, how it is compared, and with what.
pub type Condition = (u8, SeccompCmpOp, u64);

/// Passes each `connect` on to the keeper.
pub static FOR_NAMESPACES: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let families = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let mut sockets = datagram_pairs();
    sockets.push(families.map(|family| (0, Ne, number(family))).into());
    let mut refused = always_refused();
    refused.extend([
        (libc::SYS_socket, sockets),
        (libc::SYS_socketpair, datagram_pairs()),
        // A keeper could otherwise be left without the descriptors or the time to end its tree.
        (libc::SYS_prlimit64, vec![vec![(0, Ne, 0)]]),
    ]);
    compile([
        (absent(), errno(libc::ENOSYS)),
        (refused, errno(libc::EPERM)),
        (vec![(libc::SYS_connect, Vec::new())], libc::SECCOMP_RET_USER_NOTIF),
    ])
});

/// What this kernel's Landlock cannot forbid.
#[derive(Clone, Copy)]
pub struct Gaps {
    pub truncation: bool,
    pub signals: bool,
    pub unix_sockets: bool,
}

/// With a gap in `signals`, it passes each on to the keeper.
pub fn for_landlock(gaps: Gaps) -> Vec<u8> {
    let (unix, netlink) = (number(libc::AF_UNIX), number(libc::AF_NETLINK));
    // Programs list the network's interfaces through netlink.
    let mut sockets =
        vec![vec![(0, Ne, unix), (0, Ne, netlink)], vec![(0, Eq, netlink), (2, Ne, number(libc::NETLINK_ROUTE))]];
    let mut pairs = vec![vec![(0, Ne, unix)]];
    if gaps.unix_sockets {
        sockets.push(vec![(0, Eq, unix)]);
        pairs.extend(datagram_pairs());
    }
    let mut refused = vec![(libc::SYS_socket, sockets), (libc::SYS_socketpair, pairs)];
    refused.extend([always_refused(), shared_memory_and_queues(), changes_to_others(), unjudged_opens(gaps)].concat());
    // Their arguments are where no filter can read them.
    let mut absent = [absent(), always(&[libc::SYS_openat2])].concat();
    let mut judged = Vec::new();
    if gaps.truncation {
        refused.extend(always(&[libc::SYS_truncate]));
    }
    if gaps.signals {
        use libc::{SYS_kill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_tgkill, SYS_tkill};
        judged = always(&[SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo]);
        absent.extend(always(&[libc::SYS_pidfd_send_signal]));
    }
    let owners = if gaps.signals { signals_by_descriptor() } else { Vec::new() };
    compile([
        (absent, errno(libc::ENOSYS)),
        (refused, errno(libc::EPERM)),
        (owners, errno(libc::EPERM)),
        (judged, libc::SECCOMP_RET_USER_NOTIF),
    ])
}

fn always(calls: &[libc::c_long]) -> Calls {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

/// Without a namespace, they are the host's.
fn shared_memory_and_queues() -> Calls {
    let memory = [libc::SYS_shmget, libc::SYS_shmat, libc::SYS_shmctl];
    let semaphores = [libc::SYS_semget, libc::SYS_semop, libc::SYS_semtimedop, libc::SYS_semctl];
    let queues = [libc::SYS_msgget, libc::SYS_msgsnd, libc::SYS_msgrcv, libc::SYS_msgctl];
    always(&[&memory[..], &semaphores, &queues, &[libc::SYS_mq_open, libc::SYS_mq_unlink]].concat())
}

/// A process can change its own limits and priority, by the pid 0.
fn changes_to_others() -> Calls {
    const IOPRIO_WHO_PROCESS: u64 = 1;
    const PRIO_PROCESS: u64 = 0;
    let by_pid = [
        libc::SYS_prlimit64,
        libc::SYS_sched_setaffinity,
        libc::SYS_sched_setattr,
        libc::SYS_sched_setparam,
        libc::SYS_sched_setscheduler,
    ];
    let by_kind = [(libc::SYS_setpriority, PRIO_PROCESS), (libc::SYS_ioprio_set, IOPRIO_WHO_PROCESS)];
    let by_kind = by_kind.map(|(call, process)| (call, vec![vec![(0, Ne, process)], vec![(1, Ne, 0)]]));
    by_pid.map(|call| (call, vec![vec![(0, Ne, 0)]])).into_iter().chain(by_kind).collect()
}

/// Landlock lets any file be opened for neither reading nor writing, and at first took truncating for reading.
fn unjudged_opens(gaps: Gaps) -> Calls {
    const NEITHER: u64 = 3;
    let truncate = number(libc::O_TRUNC);
    let cases = |flags| {
        let truncating = gaps.truncation.then(|| vec![(flags, MaskedEq(NEITHER | truncate), truncate)]);
        truncating.into_iter().chain([vec![(flags, MaskedEq(NEITHER), NEITHER)]]).collect()
    };
    vec![
        (libc::SYS_openat, cases(2)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_open, cases(1)),
    ]
}

/// A descriptor's owner, which can be any process, is sent a signal for each event.
fn signals_by_descriptor() -> Calls {
    const F_SETOWN_EX: u64 = 15;
    const FIOSETOWN: u64 = 0x8901;
    const SIOCSPGRP: u64 = 0x8902;
    let either = |requests: [u64; 2]| requests.map(|request| vec![(1, Eq, request)]).into();
    vec![
        (libc::SYS_fcntl, either([number(libc::F_SETOWN), F_SETOWN_EX])),
        (libc::SYS_ioctl, either([FIOSETOWN, SIOCSPGRP])),
    ]
}

/// Programs have a way round each. A ring can make sockets, and the flags of `clone3` are where no filter can read them.
pub fn absent() -> Calls {
    use libc::{
        SYS_add_key, SYS_clone3, SYS_io_uring_enter, SYS_io_uring_register, SYS_io_uring_setup, SYS_keyctl,
        SYS_request_key,
    };
    [
        SYS_io_uring_setup,
        SYS_io_uring_enter,
        SYS_io_uring_register,
        SYS_add_key,
        SYS_request_key,
        SYS_keyctl,
        SYS_clone3,
    ]
    .map(|call| (call, Vec::new()))
    .into()
}

/// Typing into a terminal that was handed down, and a user namespace, in which the mounts could be rearranged.
pub fn always_refused() -> Calls {
    const TIOCSTI: u64 = 0x5412;
    const TIOCLINUX: u64 = 0x541c;
    let new_user = || vec![vec![(0, MaskedEq(number(libc::CLONE_NEWUSER)), number(libc::CLONE_NEWUSER))]];
    vec![
        (libc::SYS_ioctl, vec![vec![(1, Eq, TIOCSTI)], vec![(1, Eq, TIOCLINUX)]]),
        (libc::SYS_clone, new_user()),
        (libc::SYS_unshare, new_user()),
    ]
}

/// A unix datagram socket can send to any named socket, without a `connect`. The raw type is another name for it.
pub fn datagram_pairs() -> Vec<Vec<Condition>> {
    let case = |kind| vec![(0, Eq, number(libc::AF_UNIX)), (1, MaskedEq(SOCKET_TYPE), number(kind))];
    vec![case(libc::SOCK_DGRAM), case(libc::SOCK_RAW)]
}

pub fn errno(errno: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno.cast_unsigned()
}

fn number(constant: i32) -> u64 {
    constant.cast_unsigned().into()
}

/// The crate gives one program for each verdict. Where one of them allows a call, this goes on with the next.
pub fn compile<const N: usize>(verdicts: [(Calls, u32); N]) -> Vec<u8> {
    let statement = |code, k| sock_filter { code, jt: 0, jf: 0, k };
    let x32 = sock_filter { jf: 1, ..statement(JUMP_IF_AT_LEAST, FIRST_X32_CALL) };
    let mut whole = vec![LOAD_NUMBER, x32, statement(RETURN, errno(libc::ENOSYS))];
    for (calls, verdict) in verdicts.into_iter().filter(|(calls, _)| !calls.is_empty()) {
        let mut part = program(calls);
        for (after, instruction) in (0..).zip(part.iter_mut().rev()).filter(|(_, it)| it.code == RETURN) {
            match instruction.k {
                libc::SECCOMP_RET_ALLOW => *instruction = statement(JUMP, after),
                libc::SECCOMP_RET_TRAP => instruction.k = verdict,
                _ => {}
            }
        }
        whole.extend(part);
    }
    whole.push(statement(RETURN, libc::SECCOMP_RET_ALLOW));
    whole
        .iter()
        .flat_map(|it| it.code.to_ne_bytes().into_iter().chain([it.jt, it.jf]).chain(it.k.to_ne_bytes()))
        .collect()
}

/// It traps the calls, and kills a program of another architecture.
fn program(calls: Calls) -> BpfProgram {
    let compile = || {
        let condition = |(argument, comparison, value)| SeccompCondition::new(argument, Dword, comparison, value);
        let rule = |case: Vec<Condition>| SeccompRule::new(case.into_iter().map(condition).collect::<Result<_, _>>()?);
        let rules =
            calls.into_iter().map(|(call, cases)| Ok((call, cases.into_iter().map(rule).collect::<Result<_, _>>()?)));
        let (rules, architecture) =
            (rules.collect::<Result<_, seccompiler::BackendError>>()?, std::env::consts::ARCH.try_into()?);
        BpfProgram::try_from(SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Trap, architecture)?)
    };
    compile().expect("the rules are fixed, and the keeper exists for the same architectures")
}
