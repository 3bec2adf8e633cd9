//! A list of strings of any size, in memory of its own and in the form that `execve` takes.

use core::ffi::CStr;
use core::slice;

use super::{Call, Errno, call};

/// Dropping it gives the memory back, and with it whatever secrets the strings held.
pub struct Strings {
    /// The table of addresses, then the text, then a NUL that is never overwritten.
    memory: *mut usize,
    slots: usize,
    text_bytes: usize,
}

impl Strings {
    /// With room for `count` strings, of `text_bytes` with their NULs.
    pub fn new(count: usize, text_bytes: usize) -> Result<Self, Errno> {
        const READ_AND_WRITE: usize = 0x3;
        const PRIVATE_AND_ANONYMOUS: usize = 0x22;
        // Each of the two lists ends with a null.
        let slots = count + 2;
        // SAFETY: takes no address but null.
        let address = unsafe { call(Call::Mmap, [0, size(slots, text_bytes), READ_AND_WRITE, PRIVATE_AND_ANONYMOUS]) }?;
        Ok(Self { memory: address as *mut usize, slots, text_bytes })
    }

    pub fn text_mut(&mut self) -> &mut [u8] {
        // SAFETY: within the mapping, and borrowed from `self`.
        unsafe { slice::from_raw_parts_mut(self.memory.wrapping_add(self.slots).cast(), self.text_bytes) }
    }

    /// Finds the strings in the text. The first `first_list` make one list, and the rest another.
    pub fn index(&mut self, first_list: usize) {
        // SAFETY: the start of the mapping, which the text does not overlap.
        let table = unsafe { slice::from_raw_parts_mut(self.memory, self.slots - 1) };
        let slots = table.iter_mut().enumerate().filter(|(place, _)| *place != first_list);
        for ((_, slot), string) in slots.zip(self.text_mut().split_inclusive(|byte| *byte == 0)) {
            *slot = string.as_ptr() as usize;
        }
    }

    pub fn get(&self, place: usize) -> &CStr {
        match self.table().get(place) {
            None | Some(0) => c"",
            // SAFETY: an address in the text, after which there is always a NUL.
            Some(address) => unsafe { CStr::from_ptr(*address as *const _) },
        }
    }

    /// Replaces this process with `program`. Its arguments and its variables are the lists from those places on.
    pub fn execute(&self, program: &CStr, arguments: usize, variables: usize) -> Errno {
        let [arguments, variables] = [arguments, variables].map(|at| self.table()[at.min(self.slots - 1)..].as_ptr());
        // SAFETY: reads a terminated string, and two lists of them that end at the table's last slot if not before.
        let result = unsafe { call(Call::Execve, [program.as_ptr() as usize, arguments as usize, variables as usize]) };
        result.err().unwrap_or(Errno(0))
    }

    fn table(&self) -> &[usize] {
        // SAFETY: the start of the mapping, which began as zeros.
        unsafe { slice::from_raw_parts(self.memory, self.slots) }
    }
}

impl Drop for Strings {
    fn drop(&mut self) {
        // SAFETY: the whole of the mapping, which nothing borrows any more.
        let _ = unsafe { call(Call::Munmap, [self.memory as usize, size(self.slots, self.text_bytes)]) };
    }
}

fn size(slots: usize, text_bytes: usize) -> usize {
    slots * size_of::<usize>() + text_bytes + 1
}
