//! The keeper: a small program between the host and one command, which owns the command's whole process tree.
//!
//! It is a child subreaper, so every orphan of the tree becomes its child, and "no children" proves that the tree
//! is gone. It ends the tree when the host orders it to, or when the lifeline closes because the host has died.
//!
//! `build.rs` compiles it on its own, without std or libc. It starts with every signal blocked and with one
//! descriptor, the lifeline, over which it gets its request.

#![no_std]
#![no_main]
#![deny(unsafe_code)]

mod cgroup;
mod command;
mod connect;
#[allow(dead_code, reason = "only the host writes a plan")]
mod plan;
mod process;
#[allow(dead_code, reason = "each end of the lifeline uses half of the protocol")]
mod protocol;
mod sandbox;
mod signals;
#[allow(unsafe_code, reason = "system calls")]
mod sys;
mod tree;
mod watch;

use command::{Failure, Started};
use protocol::{Report, Step};
use sys::{Errno, Fd, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGTERM};
use watch::Watch;

fn main() {
    let lifeline = Fd::inherited(0);
    if let Err((step, Errno(errno))) = serve(&lifeline) {
        lifeline.send(&Report::NotStarted { step, errno }.encode());
    }
}

fn serve(lifeline: &Fd) -> Result<(), Failure> {
    let signals = prepare(lifeline).map_err(|errno| (Step::Keeper, errno))?;
    let Some((request, mut fds)) = command::receive_request(lifeline, &signals) else { return Ok(()) };
    let (started, leaf) = command::start(&request, &mut fds, lifeline)?;
    // By the time that the host hears of it, hold nothing of the command's: no pipe, and no inherited directory.
    fds.iter_mut().take(usize::from(request.command_fds) + usize::from(request.has_cwd)).for_each(|fd| *fd = None);
    let _ = sys::change_directory(c"/");
    let ended = match started {
        Started::Within(keeper) => {
            sys::outlive(keeper);
            None
        }
        Started::Command(command, services) => {
            lifeline.send(&Report::Started { pid: command.unwrap_or_default() }.encode());
            Some(Watch::new(lifeline, &signals, command, services, &request).outlive_tree())
        }
    };
    if let Some(leaf) = leaf {
        leaf.remove();
    }
    drop(fds);
    if let Some(ended) = ended {
        lifeline.send(&ended.encode());
    }
    Ok(())
}

/// Becomes the reaper of its tree, and returns the descriptor on which signals arrive.
fn prepare(lifeline: &Fd) -> Result<Fd, Errno> {
    sys::become_subreaper()?;
    // The command can stop its parent, and a host that has died cannot wake it.
    sys::continue_when_orphaned();
    sys::set_name(c"hostrun-keeper");
    // What the host ignores would reach the command. And while SIGCHLD is ignored, the kernel discards statuses.
    sys::reset_signals();
    lifeline.close_on_exec()?;
    Fd::for_signals(&[SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGTERM])
}
