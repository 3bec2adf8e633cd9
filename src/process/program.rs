//! Finds a command's file, and explains why it would not execute.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use super::error::is_shortage;
use super::{Command, Settings, StartError};

const PATH_WHEN_UNSET: &str = "/usr/bin:/bin";

/// As much of a file as the kernel reads for its `#!` line.
const HEADER_BYTES: u64 = 256;

/// Looks for a bare name on the `PATH` of `settings.env`. A path is returned as it is, relative to `settings.cwd`.
pub fn find_program(name: impl AsRef<OsStr>, settings: &Settings) -> Result<PathBuf, StartError> {
    let name = name.as_ref();
    if name.as_bytes().contains(&b'/') {
        return Ok(name.into());
    }
    let mut refused = None;
    for folder in std::env::split_paths(settings.env.get("PATH").unwrap_or(PATH_WHEN_UNSET.as_ref())) {
        // An empty entry means the working directory.
        let candidate = Path::new(".").join(folder).join(name);
        let seen_from_host = from_host(&candidate, settings);
        if seen_from_host.is_file() {
            match access(&seen_from_host, AccessFlags::X_OK) {
                Ok(()) => return Ok(candidate),
                Err(errno) => _ = refused.get_or_insert((candidate, errno)),
            }
        }
    }
    Err(match refused {
        Some((program, errno)) => StartError::NotExecutable { program, source: errno.into() },
        None => StartError::NotFound { program: name.into(), searched: true },
    })
}

fn from_host(path: &Path, settings: &Settings) -> PathBuf {
    settings.cwd.as_ref().map_or_else(|| path.to_owned(), |cwd| cwd.join(path))
}

/// A command's file and arguments as `exec` takes them.
pub(super) struct Program {
    pub path: CString,
    pub argv: Vec<CString>,
}

impl Program {
    pub fn resolve(command: &Command) -> Result<Self, StartError> {
        let argv0 = command.argv0.as_ref().unwrap_or(&command.program);
        let mut argv = vec![c_string(argv0, || "the command".to_owned())?];
        for (index, arg) in command.args.iter().enumerate() {
            argv.push(c_string(arg, || format!("args[{index}]"))?);
        }
        let path = find_program(&command.program, &command.settings)?;
        Ok(Self { path: c_string(path.as_os_str(), || "the command".to_owned())?, argv })
    }

    /// As `execvp` does, hands a script without a `#!` line to the shell. Returns false for any other file.
    pub fn fall_back_to_shell(&mut self, settings: &Settings) -> bool {
        let is_script = self.header(settings).is_ok_and(|header| !header.contains(&0) && !header.starts_with(b"#!"));
        if is_script {
            let script = std::mem::replace(&mut self.path, c"/bin/sh".into());
            self.argv.splice(..1, [c"sh".into(), c"--".into(), script]);
        }
        is_script
    }

    pub fn explain(&self, source: io::Error, command: &Command) -> StartError {
        let program = self.path().to_owned();
        match source.raw_os_error() {
            Some(libc::ENOENT) if from_host(&program, &command.settings).exists() => {
                let header = self.header(&command.settings).unwrap_or_default();
                StartError::BadInterpreter { program, interpreter: interpreter_in(&header) }
            }
            Some(libc::ENOENT) => StartError::NotFound { program, searched: false },
            Some(libc::E2BIG) => too_big(program, command),
            _ if is_shortage(&source) => StartError::System { action: "start a process", source },
            _ => StartError::NotExecutable { program, source },
        }
    }

    fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.path.as_bytes()))
    }

    fn header(&self, settings: &Settings) -> io::Result<Vec<u8>> {
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(from_host(self.path(), settings))?;
        let mut header = Vec::new();
        file.take(HEADER_BYTES).read_to_end(&mut header)?;
        Ok(header)
    }
}

pub(super) fn c_string(text: &OsStr, what: impl FnOnce() -> String) -> Result<CString, StartError> {
    CString::new(text.as_bytes()).map_err(|_| StartError::HasNul { what: what() })
}

/// A carriage return stays in the name, since that is the usual cause.
fn interpreter_in(header: &[u8]) -> Option<String> {
    let line = header.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let word = line.split(|byte| matches!(byte, b' ' | b'\t')).find(|word| !word.is_empty())?;
    Some(String::from_utf8_lossy(word).into_owned())
}

fn too_big(program: PathBuf, command: &Command) -> StartError {
    let env = &command.settings.env;
    let args = command.args.iter().enumerate().map(|(index, arg)| (arg.len(), format!("args[{index}]")));
    let variables = env.iter().map(|(name, value)| (value.len(), format!("the variable {}", name.display())));
    let (largest_bytes, largest) = args.chain(variables).max().unwrap_or_default();
    let total_bytes = command.args.iter().map(|arg| arg.len() + 1).sum::<usize>() + env.size_in_bytes();
    StartError::TooBig { program, total_bytes, largest, largest_bytes }
}
