//! Finds a command's file, and explains why it would not execute.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{self, Path, PathBuf};

use super::{Command, Settings, StartError};
use crate::os::{self, Links, errno, is_shortage};

/// As much of a file as the kernel reads for its `#!` line.
const HEADER_BYTES: usize = 256;

/// Looks for a bare name on the `PATH` of `settings.env`. A path is returned as it is, relative to `settings.cwd`.
pub fn find_program(name: impl AsRef<OsStr>, settings: &Settings) -> Result<PathBuf, StartError> {
    let name = name.as_ref();
    if name.to_string_lossy().contains(path::is_separator) {
        return Ok(os::program_at(name, &settings.env, settings.cwd.as_deref()));
    }
    let (names, mut refused) = (os::program_names(name, &settings.env), None);
    for candidate in os::search_folders(&settings.env).flat_map(|folder| names.iter().map(move |it| folder.join(it))) {
        let seen_from_host = from_host(&candidate, settings);
        if os::is_file(&seen_from_host) {
            match os::check_executable(&seen_from_host) {
                Ok(()) => return Ok(candidate),
                Err(source) => _ = refused.get_or_insert((candidate, source)),
            }
        }
    }
    Err(match refused {
        Some((program, source)) => StartError::NotExecutable { program, source },
        None if settings.env.get("PATH").is_none() => StartError::NoPath { program: name.into() },
        None => StartError::NotFound { program: name.into(), searched: true },
    })
}

fn from_host(path: &Path, settings: &Settings) -> PathBuf {
    settings.cwd.as_ref().map_or_else(|| path.to_owned(), |cwd| cwd.join(path))
}

/// A command's file and arguments. Neither they nor its directory have a NUL.
#[derive(Default)]
pub(super) struct Program {
    pub path: PathBuf,
    pub argv: Vec<OsString>,
}

impl Program {
    pub fn resolve(command: &Command) -> Result<Self, StartError> {
        let has_nul = |text: &OsStr| text.as_encoded_bytes().contains(&0);
        let argv0 = command.argv0.as_ref().unwrap_or(&command.program);
        let what = if has_nul(argv0) || has_nul(&command.program) {
            "the command".to_owned()
        } else if let Some(index) = command.args.iter().position(|arg| has_nul(arg)) {
            format!("args[{index}]")
        } else if command.settings.cwd.as_ref().is_some_and(|cwd| has_nul(cwd.as_os_str())) {
            "cwd".to_owned()
        } else {
            let argv = [argv0].into_iter().chain(&command.args).cloned().collect();
            return Ok(Self { path: find_program(&command.program, &command.settings)?, argv });
        };
        Err(StartError::HasNul { what })
    }

    /// As `execvp` does, hands a script without a `#!` line to the shell. Returns false for any other file.
    #[cfg(unix)]
    pub fn fall_back_to_shell(&mut self, settings: &Settings) -> bool {
        let is_script = self.header(settings).is_ok_and(|header| !header.contains(&0) && !header.starts_with(b"#!"));
        if is_script {
            let script = std::mem::replace(&mut self.path, os::SHELL.into());
            self.argv.splice(..1, ["sh".into(), "--".into(), script.into()]);
        }
        is_script
    }

    pub fn explain(&self, source: io::Error, command: &Command) -> StartError {
        let program = self.path.clone();
        match source.raw_os_error() {
            Some(errno::ENOENT) if from_host(&program, &command.settings).exists() => {
                let header = self.header(&command.settings).unwrap_or_default();
                StartError::BadInterpreter { program, interpreter: interpreter_in(&header) }
            }
            Some(errno::ENOENT) => StartError::NotFound { program, searched: false },
            Some(errno::E2BIG) => too_big(program, command),
            _ if is_shortage(&source) => StartError::System { action: "start a process", source },
            _ => StartError::NotExecutable { program, source },
        }
    }

    /// The host may see a file that the sandbox does not.
    #[cfg(unix)]
    pub fn explain_in_sandbox(&self, source: io::Error, command: &Command) -> StartError {
        match self.explain(source, command) {
            StartError::BadInterpreter { program, interpreter }
                if interpreter.as_ref().is_none_or(|it| Path::new(it).exists()) =>
            {
                StartError::OutOfSight { program }
            }
            StartError::NotExecutable { program, .. }
                if os::check_executable(&from_host(&program, &command.settings)).is_ok() =>
            {
                StartError::OutOfSight { program }
            }
            error => error,
        }
    }

    fn header(&self, settings: &Settings) -> io::Result<Vec<u8>> {
        os::read_regular(&from_host(&self.path, settings), Links::Follow, HEADER_BYTES)
    }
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
