//! Puts a command on a terminal.

use std::io;
use std::sync::Arc;

use super::{Command, Settings, StartError, Stdio, require_unix};
use crate::os::{PipeReader, Pty, TerminalSize};

impl Settings {
    /// Gives the one command that is started with these a new terminal.
    pub fn open_terminal(&mut self, size: TerminalSize) -> Result<Arc<Pty>, StartError> {
        require_unix("a terminal")?;
        let pty = Pty::open(size).map_err(StartError::system("open a terminal"))?;
        Ok(Arc::clone(self.terminal.insert(Arc::new(pty))))
    }
}

/// Gives the host's end, if the command has a terminal.
pub(super) fn connect(command: &mut Command) -> io::Result<Option<PipeReader>> {
    let Some(pty) = &command.settings.terminal else { return Ok(None) };
    for (fd, stdio) in command.stdio.iter_mut().enumerate().take(3) {
        if fd > 0 || matches!(stdio, Stdio::Null) {
            *stdio = Stdio::Given(pty.commands_end()?);
        }
    }
    pty.reader().map(Some)
}
