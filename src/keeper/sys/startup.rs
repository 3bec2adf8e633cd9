//! What libc would provide: the way into `main`, the arguments, and the functions that compiled code assumes.

use core::ffi::{CStr, c_char};

use super::{Call, Errno, call, exit};

const PANICKED: i32 = 101;

/// The argument and environment lists that the kernel left on the stack.
pub struct Startup {
    count: usize,
    /// The arguments, a null, the variables and a null.
    strings: &'static [*mut c_char],
}

/// # Safety
/// `stack` must be the stack pointer with which the process started.
pub unsafe extern "C" fn enter(stack: *const usize) -> ! {
    // SAFETY: the stack starts with the number of arguments.
    let count = unsafe { *stack };
    let first = stack.wrapping_add(1).cast::<*mut c_char>();
    let mut length = count + 1;
    // SAFETY: the list goes on until the null that ends the variables.
    while !unsafe { *first.wrapping_add(length) }.is_null() {
        length += 1;
    }
    // SAFETY: these entries were just read, and last as long as the process.
    let strings = unsafe { core::slice::from_raw_parts(first, length + 1) };
    exit(crate::main(Startup { count, strings }))
}

impl Startup {
    pub fn argument(&self, index: usize) -> Option<&CStr> {
        // SAFETY: each argument is a terminated string, and only `erase`, which consumes `self`, changes it.
        self.strings[..self.count].get(index).map(|string| unsafe { CStr::from_ptr(*string) })
    }

    /// Replaces this process with `program`, giving it the arguments from `first` on and the whole environment.
    pub fn execute(&self, program: &CStr, first: usize) -> Errno {
        let [arguments, variables] = [first.min(self.count), self.count + 1].map(|at| self.strings[at..].as_ptr());
        // SAFETY: reads a terminated string and two terminated lists of them.
        let result = unsafe { call(Call::Execve, [program.as_ptr() as usize, arguments as usize, variables as usize]) };
        result.err().unwrap_or(Errno(0))
    }

    /// Blanks all but the keeper's name, since /proc shows these strings to others.
    pub fn erase(self) {
        for string in self.strings.iter().skip(1).filter(|string| !string.is_null()) {
            // SAFETY: a terminated string.
            let length = unsafe { strlen(string.cast()) };
            // SAFETY: the string is on the stack, so it is writable, and nothing borrows it any more.
            unsafe { memset(string.cast(), 0, length) };
        }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    exit(PANICKED)
}

// The accesses below are volatile so that the compiler cannot turn a loop into a call to the function it is in.

#[unsafe(no_mangle)]
unsafe extern "C" fn memset(target: *mut u8, byte: i32, length: usize) -> *mut u8 {
    for offset in 0..length {
        // SAFETY: the caller gives `length` writable bytes.
        unsafe { target.wrapping_add(offset).write_volatile(byte as u8) };
    }
    target
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memcpy(target: *mut u8, source: *const u8, length: usize) -> *mut u8 {
    for offset in 0..length {
        // SAFETY: the caller gives `length` readable bytes.
        let byte = unsafe { source.wrapping_add(offset).read_volatile() };
        // SAFETY: the caller gives `length` writable bytes.
        unsafe { target.wrapping_add(offset).write_volatile(byte) };
    }
    target
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strlen(string: *const u8) -> usize {
    let mut length = 0;
    // SAFETY: the caller gives a terminated string.
    while unsafe { string.wrapping_add(length).read_volatile() } != 0 {
        length += 1;
    }
    length
}
