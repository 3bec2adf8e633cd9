//! What libc would provide: the way into `main`, and the functions that compiled code assumes.

use super::exit;

const PANICKED: i32 = 101;

pub extern "C" fn enter() -> ! {
    crate::main();
    exit(0)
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

#[unsafe(no_mangle)]
unsafe extern "C" fn bcmp(one: *const u8, other: *const u8, length: usize) -> i32 {
    // SAFETY: the caller gives `length` readable bytes of each.
    let byte = |bytes: *const u8, offset| unsafe { bytes.wrapping_add(offset).read_volatile() };
    (0..length).any(|offset| byte(one, offset) != byte(other, offset)).into()
}
