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
        // Process 1 could otherwise be left without the descriptors or the time to end its tree.
        (libc::SYS_prlimit64, vec![vec![(0, Eq, 1)]]),
    ]);
    compile([
        (absent(), errno(libc::ENOSYS)),
        (refused, errno(libc::EPERM)),
        (vec![(libc::SYS_connect, Vec::new())], libc::SECCOMP_RET_USER_NOTIF),
    ])
});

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
    for (calls, verdict) in verdicts {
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
