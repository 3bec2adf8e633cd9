//! Decides which file the system executes for a command, and with which line.

use std::io;
use std::path::{self, Path, PathBuf};

use crate::os::windows::sys;
use crate::os::windows::text::command_line::{self, Quoting, Refusal};
use crate::os::windows::text::shim;
use crate::os::{self, Links, errno};
use crate::process::program::Program;
use crate::process::{Command, StartError, find_program};

pub(super) struct Invocation {
    pub file: PathBuf,
    pub line: String,
}

/// A file, and the arguments that come before the command's own.
struct Target {
    file: PathBuf,
    leading: Vec<String>,
}

impl Invocation {
    pub fn of(program: &Program, command: &Command, cwd: Option<&Path>) -> Result<Self, StartError> {
        let not_found = || StartError::NotFound { program: program.path.clone(), searched: false };
        // This also drops final dots and spaces, behind which a batch file could hide.
        let found = path::absolute(cwd.unwrap_or(Path::new("")).join(&program.path)).map_err(|_| not_found())?;
        if !os::is_file(&found) {
            return Err(not_found());
        }
        let (name, Target { file, leading }) = match behind_shim(&found, command)? {
            Some(target) => (target.file.clone().into(), target),
            None => (program.argv[0].clone(), Target { file: found, leading: Vec::new() }),
        };
        let quoting = if command.settings.verbatim { Quoting::Verbatim } else { Quoting::Text };
        let own = command.args.iter().map(|arg| arg.to_string_lossy());
        let (file, line) = if is_batch(&file) {
            let system = sys::system_folder().map_err(StartError::system("find cmd.exe"))?;
            // `cmd.exe` would run the script in Windows' own folder instead.
            if cwd.is_some_and(|cwd| cwd.as_os_str().as_encoded_bytes().starts_with(br"\\")) {
                let source = io::Error::other("cmd.exe cannot run a batch file in a network path");
                return Err(StartError::BadCwd { path: cwd.unwrap_or(&file).to_owned(), source });
            }
            let script =
                if file.to_string_lossy().starts_with(r"\\?\") { os::real_path(&file).unwrap_or(file) } else { file };
            let args: Vec<_> = leading.iter().map(Into::into).chain(own).collect();
            (system.join("cmd.exe"), command_line::for_batch(&script.to_string_lossy(), &args, quoting))
        } else {
            let args: Vec<_> = leading.iter().map(Into::into).chain(own).collect();
            (file, command_line::for_program(&name.to_string_lossy(), &args, quoting))
        };
        let line = line.map_err(|refusal| match refusal {
            Refusal::TooLong => program.explain(io::Error::from_raw_os_error(errno::E2BIG), command),
            Refusal::QuoteInName => {
                StartError::NotText { what: "the command's name".to_owned(), why: "it has a quote" }
            }
            Refusal::LineBreak(index) => StartError::NotText {
                what: format!("args[{}]", index.saturating_sub(leading.len())),
                why: "it has a line break, and the command is a batch file",
            },
        })?;
        Ok(Self { file, line })
    }
}

fn is_batch(file: &Path) -> bool {
    let name = file.to_string_lossy().to_ascii_lowercase();
    [".bat", ".cmd"].iter().any(|extension| name.trim_end_matches(['.', ' ']).ends_with(extension))
}

/// What one of npm's shims would start. Verbatim arguments are written for `cmd.exe`, and so go through it.
fn behind_shim(file: &Path, command: &Command) -> Result<Option<Target>, StartError> {
    if !is_batch(file) || command.settings.verbatim {
        return Ok(None);
    }
    let bytes = os::read_regular(file, Links::Follow, shim::MAX_BYTES).ok().filter(|it| it.len() < shim::MAX_BYTES);
    let Some(shim) = bytes.as_deref().and_then(|bytes| shim::read(str::from_utf8(bytes).ok()?)) else {
        return Ok(None);
    };
    let Ok(target) = path::absolute(file.with_file_name(shim.target)) else { return Ok(None) };
    let lacks = |name: String| StartError::BadInterpreter { program: file.to_owned(), interpreter: Some(name) };
    let Some(options) = shim.node_options else {
        // `cmd.exe` opens any other kind of file by its association.
        let is_program = target.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("exe"));
        if is_program && !os::is_file(&target) {
            return Err(lacks(target.display().to_string()));
        }
        return Ok(is_program.then_some(Target { file: target, leading: Vec::new() }));
    };
    let beside = Some(file.with_file_name("node.exe")).filter(|node| os::is_file(node));
    let node =
        beside.or_else(|| find_program("node", &command.settings).ok()).ok_or_else(|| lacks("node".to_owned()))?;
    let leading = options.into_iter().map(str::to_owned).chain([target.display().to_string()]).collect();
    Ok(Some(Target { file: path::absolute(&node).unwrap_or(node), leading }))
}
