//! The x86-64 system call convention and numbers.

use core::arch::{asm, naked_asm};

#[derive(Clone, Copy)]
pub enum Call {
    Chdir = 80,
    ClockGetTime = 228,
    Clone = 56,
    Close = 3,
    Dup3 = 292,
    Execve = 59,
    ExitGroup = 231,
    Fchdir = 81,
    Fcntl = 72,
    GetDents = 217,
    GetPid = 39,
    Kill = 62,
    Mmap = 9,
    Munmap = 11,
    OpenAt = 257,
    PidfdSendSignal = 424,
    Ppoll = 271,
    Prctl = 157,
    Read = 0,
    RecvMsg = 47,
    SetSid = 112,
    SigAction = 13,
    SignalFd = 289,
    SigProcMask = 14,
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
