//! How much memory a process holds on Linux: anonymous, shared and swapped, but no pages of files, which can be dropped.

use nix::errno::Errno;

use super::{HeldMemory, Listed, own_pid};

/// Without /proc, or with that of another pid namespace, a tree would seem empty.
pub fn has_process_table() -> bool {
    std::fs::read_link("/proc/self").is_ok_and(|own| own.as_os_str() == own_pid().to_string().as_str())
}

/// From the kernel's counters, in microseconds.
pub fn held_memory(pid: i32) -> Option<HeldMemory> {
    read_through_any_thread(pid, "status", |status| {
        let Some(anonymous) = bytes(status, "RssAnon:") else {
            return bytes(status, "VmRSS:").map(|at_most| HeldMemory { at_least: 0, at_most });
        };
        let at_least = anonymous + bytes(status, "VmSwap:").unwrap_or(0);
        Some(HeldMemory { at_least, at_most: at_least + bytes(status, "RssShmem:").unwrap_or(0) })
    })
}

/// Each page divided by the number of processes that map it, or `u64::MAX` if that is not told. It walks every page.
pub fn memory_share(process: &Listed) -> u64 {
    if borrows_memory(process) {
        return 0;
    }
    let share = read_through_any_thread(process.pid, "smaps_rollup", |rollup| {
        let resident = bytes(rollup, "Pss:")?.saturating_sub(bytes(rollup, "Pss_File:").unwrap_or(0));
        Some(resident + bytes(rollup, "SwapPss:").unwrap_or(0))
    });
    share.unwrap_or(u64::MAX)
}

/// Between a `vfork` and its exec, a child shows all of its parent's memory as its own.
fn borrows_memory(&Listed { pid, parent, .. }: &Listed) -> bool {
    const KCMP_VM: libc::c_int = 1;
    // SAFETY: takes no address.
    if let Ok(order) = Errno::result(unsafe { libc::syscall(libc::SYS_kcmp, pid, parent, KCMP_VM, 0_usize, 0_usize) }) {
        return order == 0;
    }
    // Containers often deny that call. A true fork differs in these counts, since it starts without the files' pages.
    let counts = |pid: i32| std::fs::read(format!("/proc/{pid}/statm")).ok();
    counts(pid) == counts(parent)
}

/// Once its first thread has exited, a process shows its memory only through the others.
fn read_through_any_thread<T>(pid: i32, file: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let read = |folder: std::path::PathBuf| parse(&String::from_utf8_lossy(&std::fs::read(folder.join(file)).ok()?));
    read(format!("/proc/{pid}").into())
        .or_else(|| std::fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten().find_map(|task| read(task.path())))
}

fn bytes(table: &str, label: &str) -> Option<u64> {
    let value = table.lines().find_map(|line| line.strip_prefix(label))?;
    value.trim().strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024)
}
