//! Tells that the host's variables have not changed, without reading them.
//!
//! Another thread may be setting one, and libc frees what that replaces. So this looks only at the list that the kernel
//! put on the first thread's stack, which is never freed, and follows none of its pointers.

use std::ffi::c_char;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use nix::unistd::{getpid, gettid};

/// Linux maps nothing else this close below a stack.
const STACK_GAP_BYTES: usize = 1024 * 1024;

unsafe extern "C" {
    static environ: AtomicPtr<AtomicPtr<c_char>>;
}

/// How many variables there are, if each is still the one that the host started with. Such a set can only shrink, so
/// equal counts mean equal variables. `None` too on any thread but the first.
pub fn count_untouched_variables() -> Option<u32> {
    // From the top, that stack holds the program's name, the variables' text, some random bytes, and the list.
    // SAFETY: takes no address.
    let [name, random] = [libc::AT_EXECFN, libc::AT_RANDOM].map(|key| unsafe { libc::getauxval(key) });
    let (name, random) = (usize::try_from(name).ok()?, usize::try_from(random).ok()?);
    // SAFETY: libc defines it as a pointer, and stores it whole.
    let list = unsafe { environ.load(Relaxed) };
    if gettid() != getpid() || !(random.saturating_sub(STACK_GAP_BYTES)..random).contains(&list.addr()) {
        return None;
    }
    // SAFETY: the list is the kernel's, so it lasts, and libc always leaves a null at its end, where this stops.
    let entries = (0..).map(|place| unsafe { &*list.wrapping_add(place) }.load(Relaxed));
    entries
        .take_while(|entry| !entry.is_null())
        .try_fold(0, |count, entry| (random..name).contains(&entry.addr()).then_some(count + 1))
}
