//! Lays a view out as mounts: all is read-only, and the exceptions are placed on top, outermost first.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::actions::{DEVICES, Kind, MAX_SLOTS, OPTIONAL, WRITABLE};
use super::plan::Plan;
use crate::sandbox::error::SandboxError;
use crate::sandbox::view::{Rule, View};

pub const TMP: &str = "/tmp";
const SHM: &str = "/dev/shm";

/// They take memory only as they fill.
const SCRATCH_OPTIONS: &str = "mode=1777,size=2g,nr_inodes=1m";
/// For a file system that holds only what is mounted on it.
const FRAME_OPTIONS: &str = "mode=755,size=4k";

/// What a hidden path is covered with. Nobody may open either.
const NO_FILE: &str = "/dev/.hidden-file";
const NO_FOLDER: &str = "/dev/.hidden-folder";

const DEVICE_NAMES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("ptmx", "pts/ptmx"),
];

/// Root can write these even without its capabilities.
const KERNEL_SETTINGS: [&str; 7] = ["sys", "sysrq-trigger", "irq", "bus", "acpi", "fs", "scsi"];

/// The slot for a mount that is placed at once.
const SPARE: u16 = 0;
const TERMINAL_SLOT: u16 = 1;
const FIRST_DEVICE_SLOT: u16 = 2;

/// The sandbox has a `/dev/pts` of its own, so a terminal from outside needs another name. `ttyname` finds this one.
const TERMINAL_NAME: &str = "/dev/console";

/// Whether the sandbox has a file system of its own there, in which the host's path does not show.
pub fn is_replaced(view: &View, path: &Path) -> bool {
    [TMP, SHM].iter().any(|scratch| {
        path.starts_with(scratch) && !view.nearest(path).is_some_and(|(folder, _)| folder.starts_with(scratch))
    })
}

/// `terminal` is the host's path of the terminal that the command writes to.
pub fn add(view: &View, terminal: Option<&Path>, plan: &mut Plan) -> Result<(), SandboxError> {
    if let Some(terminal) = terminal {
        plan.add(Kind::Take, DEVICES | OPTIONAL, TERMINAL_SLOT, &[&terminal]);
    }
    let slots = take_sources(view, plan)?;
    plan.add(Kind::SealAll, 0, 0, &[]);
    // These are covered later. A folder with a mount on it cannot be renamed, yet files can still be moved into it.
    for pin in &view.pins {
        bind(pin, pin, OPTIONAL, plan);
    }
    add_devices(terminal.is_some(), plan);
    for scratch in [TMP, SHM].into_iter().filter(|scratch| !view.rules.contains_key(Path::new(scratch))) {
        plan.add(Kind::Mount, 0, 0, &[&scratch, &"tmpfs", &SCRATCH_OPTIONS]);
    }

    let (mut frames, mut rules) = (Vec::new(), view.rules.iter().peekable());
    while let Some((path, rule)) = rules.next() {
        let has_inner_rules = rules.peek().is_some_and(|(next, _)| next.starts_with(path));
        let parent = path.parent().unwrap_or(path);
        let is_absent = is_replaced(view, parent) || view.rule_for(parent) == Rule::Hide;
        if is_absent && *rule == Rule::Hide && !has_inner_rules {
            continue;
        }
        if is_absent {
            add_folders(view, parent, plan);
            plan.add(if path.is_dir() { Kind::Folder } else { Kind::File }, 0, 0o755, &[path]);
        }
        match rule {
            Rule::Hide if has_inner_rules => {
                plan.add(Kind::Mount, 0, 0, &[path, &"tmpfs", &FRAME_OPTIONS]);
                frames.push(path);
            }
            Rule::Hide => bind(Path::new(if path.is_dir() { NO_FOLDER } else { NO_FILE }), path, OPTIONAL, plan),
            Rule::Protect => bind(path, path, OPTIONAL, plan),
            Rule::Read | Rule::Write => plan.add(Kind::Place, 0, slots[path.as_path()], &[path]),
        }
    }
    for frame in frames {
        plan.add(Kind::Seal, 0, 0, &[frame]);
    }

    plan.add(Kind::Mount, 0, 0, &[&"/proc", &"proc"]);
    if crate::os::user_id() == 0 {
        KERNEL_SETTINGS
            .iter()
            .map(|name| Path::new("/proc").join(name))
            .for_each(|path| bind(&path, &path, OPTIONAL, plan));
    }
    Ok(())
}

/// Makes those of a path's folders that a file system of the sandbox's own lacks.
pub fn add_folders(view: &View, path: &Path, plan: &mut Plan) {
    let is_absent = |folder: &&Path| is_replaced(view, folder) || view.rule_for(folder) == Rule::Hide;
    for folder in path.ancestors().take_while(is_absent).collect::<Vec<_>>().iter().rev() {
        plan.add(Kind::Folder, 0, 0o755, &[folder]);
    }
}

/// What is placed later has to be taken while it is still writable, and not yet covered.
fn take_sources<'a>(view: &'a View, plan: &mut Plan) -> Result<BTreeMap<&'a Path, u16>, SandboxError> {
    let mut slots = BTreeMap::new();
    for (slot, name) in (FIRST_DEVICE_SLOT..).zip(DEVICE_NAMES) {
        plan.add(Kind::Take, DEVICES | OPTIONAL, slot, &[&device(name)]);
    }
    let sources = view.rules.iter().filter(|(_, rule)| matches!(rule, Rule::Read | Rule::Write));
    for (slot, (path, rule)) in (FIRST_DEVICE_SLOT..).skip(DEVICE_NAMES.len()).zip(sources) {
        if usize::from(slot) == MAX_SLOTS {
            return Err(SandboxError::Invalid("sandbox.write and sandbox.read have too many paths".to_owned()));
        }
        plan.add(Kind::Take, if *rule == Rule::Write { WRITABLE } else { 0 }, slot, &[path]);
        slots.insert(path.as_path(), slot);
    }
    Ok(slots)
}

fn add_devices(has_terminal: bool, plan: &mut Plan) {
    plan.add(Kind::Mount, 0, 0, &[&"/dev", &"tmpfs", &FRAME_OPTIONS]);
    for (slot, name) in (FIRST_DEVICE_SLOT..).zip(DEVICE_NAMES) {
        plan.add(Kind::File, 0, 0o666, &[&device(name)]);
        plan.add(Kind::Place, OPTIONAL, slot, &[&device(name)]);
    }
    if has_terminal {
        plan.add(Kind::File, 0, 0, &[&TERMINAL_NAME]);
        plan.add(Kind::Place, OPTIONAL, TERMINAL_SLOT, &[&TERMINAL_NAME]);
    }
    for (name, target) in DEVICE_LINKS {
        plan.add(Kind::Link, 0, 0, &[&device(name), &target]);
    }
    for (kind, mode, path) in [
        (Kind::Folder, 0o755, SHM),
        (Kind::Folder, 0o755, "/dev/pts"),
        (Kind::Folder, 0, NO_FOLDER),
        (Kind::File, 0, NO_FILE),
    ] {
        plan.add(kind, 0, mode, &[&path]);
    }
    plan.add(Kind::Mount, 0, 0, &[&"/dev/pts", &"devpts", &"newinstance,ptmxmode=0666,mode=620,max=256"]);
    plan.add(Kind::Seal, 0, 0, &[&"/dev"]);
}

/// Read-only.
fn bind(source: &Path, target: &Path, flags: u8, plan: &mut Plan) {
    plan.add(Kind::Take, flags, SPARE, &[&source]);
    plan.add(Kind::Place, flags, SPARE, &[&target]);
}

fn device(name: &str) -> PathBuf {
    Path::new("/dev").join(name)
}
