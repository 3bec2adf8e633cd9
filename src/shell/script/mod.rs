//! Starts the shell process that runs one line, after a prelude made of the scripts beside this file.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use super::State;
use crate::process::{Command, Process, Settings, StartError, Stdio, start};

/// A longer line goes through stdin, which costs one more process.
const MAX_INLINE_BYTES: usize = 32 * 1024;

static RECEIVE: LazyLock<String> = LazyLock::new(|| without_comments(include_str!("receive.sh")));
static LONG_LINE: LazyLock<String> = LazyLock::new(|| without_comments(include_str!("long_line.sh")));
static REPORT: LazyLock<String> = LazyLock::new(|| without_comments(include_str!("report.sh")));
static CHAIN_TRAP: LazyLock<String> = LazyLock::new(|| without_comments(include_str!("chain_trap.sh")));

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

pub async fn launch(
    program: &OsStr,
    line: String,
    role: Role<'_>,
    State { cwd, env, .. }: State,
    settings: Settings,
) -> Result<Process, StartError> {
    let mut command = Command::new(program, ["-c", role.script()], Settings { cwd: Some(cwd), env, ..settings });
    if Path::new(program).ends_with("bash") {
        // Bash reads ~/.bashrc even for `-c` where it finds the variables of an ssh login.
        command.args.insert(0, "--norc".into());
    }
    let mut prelude = RECEIVE.clone();
    let env = &mut command.settings.env;
    if line.len() <= MAX_INLINE_BYTES {
        env.append("_hr_line", &line);
    } else {
        prelude += &LONG_LINE;
        command.stdio[0] = Stdio::Pipe;
    }
    match role {
        Role::Reporting(channel) => {
            prelude += &REPORT;
            env.append("_hr_channel", channel);
            env.append("_hr_chain", &*CHAIN_TRAP);
        }
        Role::Plain => {}
        Role::Job => command.stdio[2] = Stdio::Null,
    }
    env.append("_hr_prelude", prelude);

    let mut process = start(command).await?;
    if let Some(mut stdin) = process.stdin.take() {
        tokio::spawn(async move { stdin.write_all((line + "_hr_end").as_bytes()).await });
    }
    Ok(process)
}

fn without_comments(script: &str) -> String {
    script.split_inclusive('\n').map(str::trim_start).filter(|line| !line.starts_with('#')).collect()
}
