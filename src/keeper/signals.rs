//! Lets a command signal only its own tree, where neither a namespace nor Landlock sees to that.
//!
//! The target is the call's first argument, which the command cannot change once it has been read.

use crate::process::{Process, decimal};
use crate::sys::sockets::Notification;
use crate::sys::{self, EPERM, ESRCH, Errno, Fd};

/// How many ancestors are looked at. A deeper process cannot be signalled.
const MAX_STEPS: usize = 4096;

/// Takes one call.
pub fn serve(listener: &Fd) {
    let Ok(call) = Notification::receive(listener) else { return };
    let judged = match call.first_integer() {
        // The command leads a session, so no group reaches beyond its tree.
        0 => Ok(()),
        -1 | i32::MIN => Err(EPERM),
        pid @ 1.. => check_member(pid),
        group => one_of_group(-group).ok_or(ESRCH).and_then(check_member),
    };
    match judged {
        Ok(()) => call.let_through(listener),
        refusal => call.answer(listener, refusal),
    }
}

fn check_member(pid: i32) -> Result<(), Errno> {
    let (keeper, mut step) = (sys::own_pid(), pid);
    for _ in 0..MAX_STEPS {
        step = match Process::open(step) {
            Some(process) if process.parent == keeper => return Ok(()),
            Some(process) if process.parent == 0 => break,
            Some(process) => process.parent,
            None if step == pid => return Err(ESRCH),
            // An ancestor has just ended, and its children have a new parent.
            None => pid,
        };
    }
    Err(EPERM)
}

/// A group can outlive its leader.
fn one_of_group(group: i32) -> Option<i32> {
    let is_in_group = |pid: &i32| Process::open(*pid).is_some_and(|process| process.group == group);
    let mut found = Some(group).filter(is_in_group);
    if found.is_none() {
        Fd::open_folder(c"/proc").ok()?.each_subfolder(&mut |name| {
            found = found.or_else(|| decimal(name.to_bytes())?.try_into().ok().filter(is_in_group));
        });
    }
    found
}
