//! The arm64 system call convention and numbers.

use core::arch::{asm, naked_asm};

pub const O_NOFOLLOW: usize = 0o100_000;

#[derive(Clone, Copy)]
pub enum Call {
    Bind = 200,
    CapSet = 91,
    Chdir = 49,
    ClockGetTime = 113,
    Clone = 220,
    Close = 57,
    Connect = 203,
    Dup3 = 24,
    Execve = 221,
    ExitGroup = 94,
    Fchdir = 50,
    Fcntl = 25,
    FstatFs = 44,
    GetDents = 61,
    GetEgid = 177,
    GetEuid = 175,
    GetPid = 172,
    Ioctl = 29,
    Kill = 129,
    LandlockAddRule = 445,
    LandlockRestrictSelf = 446,
    Listen = 201,
    MkdirAt = 34,
    MknodAt = 33,
    Mmap = 222,
    Mount = 40,
    MountSetAttr = 442,
    MoveMount = 429,
    Munmap = 215,
    OpenAt = 56,
    OpenAt2 = 437,
    OpenTree = 428,
    PidfdGetFd = 438,
    PidfdOpen = 434,
    PidfdSendSignal = 424,
    Ppoll = 73,
    Prctl = 167,
    ProcessVmReadv = 270,
    Read = 63,
    RecvMsg = 212,
    Seccomp = 277,
    SendMsg = 211,
    SetGroups = 159,
    SetNs = 268,
    SetResGid = 149,
    SetResUid = 147,
    SetSid = 157,
    SigAction = 134,
    SignalFd = 74,
    SigProcMask = 135,
    Socket = 198,
    SocketPair = 199,
    SymlinkAt = 36,
    TgKill = 131,
    TimerCreate = 107,
    TimerSetTime = 110,
    UnlinkAt = 35,
    Wait4 = 260,
    Write = 64,
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    naked_asm!("bl {enter}", enter = sym super::startup::enter)
}

/// # Safety
/// The arguments must be valid for the call.
pub unsafe fn syscall(call: Call, arguments: [usize; 6]) -> isize {
    let result;
    // SAFETY: the kernel changes only x0, and the memory that the caller vouches for.
    unsafe {
        asm!(
            "svc 0",
            in("x8") call as usize,
            inlateout("x0") arguments[0] => result,
            in("x1") arguments[1], in("x2") arguments[2], in("x3") arguments[3],
            in("x4") arguments[4], in("x5") arguments[5],
            options(nostack),
        );
    }
    result
}

/// Makes a process that calls `entry(argument)` on the given stack.
///
/// # Safety
/// The stack must be 16-byte aligned and unused, and `entry` must be a C function that never returns.
pub unsafe fn clone(flags: usize, stack_top: usize, entry: usize, argument: usize) -> isize {
    let result;
    // SAFETY: only the parent leaves this block, so no frame of ours is run twice.
    unsafe {
        asm!(
            "svc 0", "cbnz x0, 2f", "mov x0, x10", "blr x9", "2:",
            in("x8") Call::Clone as usize,
            inlateout("x0") flags => result,
            in("x1") stack_top, in("x9") entry, in("x10") argument,
        );
    }
    result
}
