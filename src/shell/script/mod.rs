//! Starts the shell process that runs one line, after a prelude made of the scripts beside this file.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use super::State;
use super::flavor::Flavor;
use super::trees::Pass;
use crate::os::{self, PipeWriter};
use crate::process::{Command, Control, Environment, Process, Settings, StartError, Stdio, start_with_entry};
use crate::terminal;

/// A longer line, or longer definitions, go through a pipe, which costs one more process.
const MAX_INLINE_BYTES: usize = 32 * 1024;

macro_rules! script {
    ($file:literal) => {{
        static TEXT: LazyLock<String> = LazyLock::new(|| without_comments(include_str!($file)));
        TEXT.as_str()
    }};
}

/// What the shell does besides running the line.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// Reports its state into this named pipe.
    Reporting(&'a Path),
    Plain,
    /// Sends stderr where stdout goes.
    Job,
}

impl Role<'_> {
    /// Each is one line long, so that the shell's messages count lines as the caller does.
    fn script(self) -> &'static str {
        match self {
            Self::Reporting(_) => r#"eval "$_hr_prelude"; eval "$_hr_line"; { _hr_report && :; } 2>/dev/null"#,
            Self::Plain => r#"eval "$_hr_prelude"; eval "$_hr_line""#,
            Self::Job => r#"exec 2>&1; eval "$_hr_prelude"; eval "$_hr_line""#,
        }
    }
}

#[derive(Debug)]
pub struct Interpreter {
    pub program: OsString,
    pub flavor: Flavor,
}

impl Interpreter {
    pub async fn launch(
        &self,
        line: String,
        role: Role<'_>,
        State { cwd, env, definitions }: State,
        settings: Settings,
        pass: &mut Pass,
    ) -> Result<Process, StartError> {
        let args = self.no_profile_flag().into_iter().chain(["-c", role.script()]);
        let mut command = Command::new(&self.program, args, Settings { cwd: Some(cwd), env, ..settings });
        let (env, has_terminal) = (&mut command.settings.env, command.settings.terminal.is_some());
        if has_terminal {
            terminal::introduce(env, &[]);
        }
        let mut prelude = script!("receive.sh").to_owned();
        // The first line is our own, and is the one that reads BASH_ENV.
        if definitions.is_some() {
            prelude += &self.hold_back(env);
        }
        if line.len() <= MAX_INLINE_BYTES {
            env.append("_hr_line", &line);
        } else {
            prelude += script!("long_line.sh");
            prelude += if has_terminal { "exec <&1\n" } else { "exec </dev/null\n" };
            command.stdio[0] = Stdio::Pipe;
        }
        let definitions = definitions.unwrap_or_default();
        let mut definitions_pipe = None;
        if definitions.len() <= MAX_INLINE_BYTES {
            env.append("_hr_definitions", os::os_str(&definitions));
        } else {
            let (ours, theirs) =
                PipeWriter::new().map_err(|source| StartError::System { action: "make pipes", source })?;
            prelude += script!("long_definitions.sh");
            command.stdio.push(Stdio::Given(theirs));
            definitions_pipe = Some(ours);
        }
        match role {
            Role::Reporting(channel) => {
                prelude.extend(self.reporting());
                env.append("_hr_channel", channel);
                env.append("_hr_chain", script!("chain_trap.sh"));
            }
            Role::Plain => {}
            Role::Job => command.stdio[2] = Stdio::Null,
        }
        prelude += self.restoring();
        env.append("_hr_prelude", prelude);

        let (mut process, entry) = start_with_entry(command).await?;
        pass.own(&process.control);
        pass.entry = entry;
        if let Some(mut stdin) = process.stdin.take() {
            tokio::spawn(async move { stdin.write_all((line + "_hr_end").as_bytes()).await });
        }
        if let Some(pipe) = definitions_pipe {
            tokio::spawn(send(definitions, pipe, process.control.clone()));
        }
        Ok(process)
    }

    fn no_profile_flag(&self) -> Option<&'static str> {
        match self.flavor {
            Flavor::Zsh => Some("-f"),
            // Bash reads ~/.bashrc even for `-c` where it finds the variables of an ssh login.
            _ => Path::new(&self.program).ends_with("bash").then_some("--norc"),
        }
    }

    /// Takes the variables that this shell would act on or change as it starts past that start, under other names.
    /// Gives the script that puts them back.
    fn hold_back(&self, env: &mut Environment) -> String {
        let names: &[&str] = match self.flavor {
            Flavor::Posix => &[],
            Flavor::Bash => &["BASH_ENV"],
            Flavor::OldBash => &["BASH_ENV", "OLDPWD"],
            // /etc/zshenv is read whatever the flags, and often sets PATH.
            Flavor::Zsh => &["PATH", "OLDPWD"],
        };
        let hold = |name: &&str| {
            let value = env.get(name)?.to_owned();
            // A wrapper script around the shell needs its PATH.
            if *name != "PATH" {
                env.remove(name);
            }
            env.append(format!("_hr_{name}"), value);
            Some(format!("export {name}=\"$_hr_{name}\"; unset _hr_{name}\n"))
        };
        names.iter().filter_map(hold).collect()
    }

    fn reporting(&self) -> Vec<&'static str> {
        let (report, definitions) = (script!("report.sh"), script!("bash_definitions.sh"));
        match self.flavor {
            Flavor::Posix => vec![report, script!("posix_exit.sh")],
            Flavor::Bash => vec![report, definitions, script!("bash_exit.sh")],
            Flavor::OldBash => vec![report, definitions, script!("bash_exit.sh"), script!("old_bash_exit.sh")],
            Flavor::Zsh => vec![script!("report.zsh")],
        }
    }

    /// It comes last, so that no function or alias of the user's can change the rest of the prelude.
    fn restoring(&self) -> &'static str {
        match self.flavor {
            Flavor::Posix => "",
            Flavor::Bash | Flavor::OldBash => script!("bash_restore.sh"),
            Flavor::Zsh => script!("restore.zsh"),
        }
    }
}

async fn send(bytes: Arc<[u8]>, pipe: PipeWriter, control: Control) {
    let mut rest = &*bytes;
    while !rest.is_empty() {
        tokio::select! {
            _ = control.finished() => return,
            written = pipe.write(rest) => match written {
                Ok(written) => rest = &rest[written..],
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(_) => return,
            },
        }
    }
}

fn without_comments(script: &str) -> String {
    script.split_inclusive('\n').map(str::trim_start).filter(|line| !line.starts_with('#')).collect()
}
