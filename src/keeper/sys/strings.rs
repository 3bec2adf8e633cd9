//! A list of strings of any size, in the form that `execve` takes.

use core::ffi::CStr;
use core::mem::MaybeUninit;
use core::slice;

use super::{Call, Errno, call};

/// Enough for most commands. Mapping memory for them would cost a hundredth of a short one's time.
const ROOM_WORDS: usize = 1024;

pub struct Strings {
    /// The table of addresses, then the text, then a NUL that is never overwritten.
    memory: *mut usize,
    slots: usize,
    text_bytes: usize,
}

impl Strings {
    /// Lends `work` the room for `count` strings, of `text_bytes` with their NULs. They may hold secrets, so it is
    /// erased afterwards.
    pub fn with<T>(count: usize, text_bytes: usize, work: impl FnOnce(&mut Self) -> T) -> Result<T, Errno> {
        const READ_AND_WRITE: usize = 0x3;
        const PRIVATE_AND_ANONYMOUS: usize = 0x22;
        let mut room = MaybeUninit::<[usize; ROOM_WORDS]>::uninit();
        // Each of the two lists ends with a null.
        let mut strings = Self { memory: room.as_mut_ptr().cast(), slots: count + 2, text_bytes };
        let words = strings.slots + text_bytes / size_of::<usize>() + 1;
        if words <= ROOM_WORDS {
            // SAFETY: within the room. Volatile, so that the second time is not left out.
            let erase =
                |memory: *mut usize| (0..words).for_each(|at| unsafe { memory.wrapping_add(at).write_volatile(0) });
            erase(strings.memory);
            let result = work(&mut strings);
            erase(strings.memory);
            return Ok(result);
        }
        let size = words * size_of::<usize>();
        // SAFETY: takes no address but null.
        strings.memory = unsafe { call(Call::Mmap, [0, size, READ_AND_WRITE, PRIVATE_AND_ANONYMOUS]) }? as *mut usize;
        let result = work(&mut strings);
        // SAFETY: the whole of the mapping, which nothing borrows any more.
        let _ = unsafe { call(Call::Munmap, [strings.memory as usize, size]) };
        Ok(result)
    }

    pub fn text_mut(&mut self) -> &mut [u8] {
        // SAFETY: within the memory, and borrowed from `self`.
        unsafe { slice::from_raw_parts_mut(self.memory.wrapping_add(self.slots).cast(), self.text_bytes) }
    }

    /// Finds the strings in the text. The first `first_list` make one list, and the rest another.
    pub fn index(&mut self, first_list: usize) {
        // SAFETY: the start of the memory, which the text does not overlap.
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
        // SAFETY: the start of the memory, which began as zeros.
        unsafe { slice::from_raw_parts(self.memory, self.slots) }
    }
}
