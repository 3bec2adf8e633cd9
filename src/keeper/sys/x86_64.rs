//! The x86-64 system call convention and numbers.

use core::arch::{asm, naked_asm};

pub const O_NOFOLLOW: usize = 0o400_000;

#[derive(Clone, Copy)]
pub enum Call {
    Bind = 49,
    CapSet = 126,
    Chdir = 80,
    ClockGetTime = 228,
    Clone = 56,
    Close = 3,
    Connect = 42,
    Dup3 = 292,
    Execve = 59,
    ExitGroup = 231,
    Fchdir = 81,
    Fcntl = 72,
    FstatFs = 138,
    GetDents = 217,
    GetEgid = 108,
    GetEuid = 107,
    GetPid = 39,
    Ioctl = 16,
    Kill = 62,
    LandlockAddRule = 445,
    LandlockRestrictSelf = 446,
    Listen = 50,
    MkdirAt = 258,
    MknodAt = 259,
    Mmap = 9,
    Mount = 165,
    MountSetAttr = 442,
    MoveMount = 429,
    Munmap = 11,
    OpenAt = 257,
    OpenAt2 = 437,
    OpenTree = 428,
    PidfdGetFd = 438,
    PidfdOpen = 434,
    PidfdSendSignal = 424,
    Ppoll = 271,
    Prctl = 157,
    ProcessVmReadv = 310,
    Read = 0,
    RecvMsg = 47,
    Seccomp = 317,
    SendMsg = 46,
    SetGroups = 116,
    SetNs = 308,
    SetResGid = 119,
    SetResUid = 117,
    SetSid = 112,
    SigAction = 13,
    SignalFd = 289,
    SigProcMask = 14,
    Socket = 41,
    SocketPair = 53,
    SymlinkAt = 266,
    TgKill = 234,
    TimerCreate = 222,
    TimerSetTime = 223,
    UnlinkAt = 263,
    Wait4 = 61,
    Write = 1,
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    naked_asm!("call {enter}", enter = sym super::startup::enter)
}

/// # Safety
/// The arguments must be valid for the call.
pub unsafe fn syscall(call: Call, arguments: [usize; 6]) -> isize {
    let result;
    // SAFETY: the kernel changes only the registers named here, and the memory that the caller vouches for.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") call as isize => result,
            in("rdi") arguments[0], in("rsi") arguments[1], in("rdx") arguments[2],
            in("r10") arguments[3], in("r8") arguments[4], in("r9") arguments[5],
            lateout("rcx") _, lateout("r11") _,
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
            "syscall", "test rax, rax", "jnz 2f", "mov rdi, r13", "call r12", "2:",
            inlateout("rax") Call::Clone as isize => result,
            in("rdi") flags, in("rsi") stack_top, in("r12") entry, in("r13") argument,
            lateout("rcx") _, lateout("r11") _,
        );
    }
    result
}
