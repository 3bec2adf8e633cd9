//! A command's descriptors, and the host's ends of those that are pipes.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use tokio::net::unix::pipe::{Receiver, Sender};

use super::{Stdio, pipes, script};

/// They are made when they are first asked for, which can be while a keeper is still loading.
#[derive(Default)]
pub(super) struct Plumbing {
    unmade: Vec<Stdio>,
    theirs: Vec<OwnedFd>,
    stdin: Option<Sender>,
    outputs: [Option<Receiver>; 2],
}

impl Plumbing {
    pub fn new(stdio: Vec<Stdio>) -> Self {
        Self { unmade: stdio, ..Self::default() }
    }

    /// From descriptor 0. An error is final.
    pub fn commands_ends(&mut self) -> io::Result<Vec<BorrowedFd<'_>>> {
        for (fd, stdio) in std::mem::take(&mut self.unmade).into_iter().enumerate() {
            let theirs = match (stdio, fd) {
                (Stdio::Given(given), _) => given,
                (Stdio::Pipe, 0) => {
                    let (ours, theirs) = pipes::to_command()?;
                    self.stdin = Some(ours);
                    theirs
                }
                (Stdio::Pipe, 1 | 2) => {
                    let (ours, theirs) = pipes::from_command()?;
                    self.outputs[fd - 1] = Some(ours);
                    theirs
                }
                (Stdio::Pipe, _) => return Err(io::ErrorKind::InvalidInput.into()),
                (Stdio::Null, _) => script::open_null()?.into(),
            };
            self.theirs.push(theirs);
        }
        Ok(self.theirs.iter().map(AsFd::as_fd).collect())
    }

    /// Stdin, and stdout and stderr. Closes the host's copies of the command's ends.
    pub fn into_hosts_ends(self) -> (Option<Sender>, [Option<Receiver>; 2]) {
        (self.stdin, self.outputs)
    }
}
