//! Starts the shell process that runs one line.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use super::State;
use crate::process::{Command, Process, Settings, StartError, Stdio, start};

/// A longer line goes through stdin, which costs one more process.
const MAX_INLINE_BYTES: usize = 32 * 1024;

static PRELUDE: LazyLock<String> = LazyLock::new(|| {
    let lines = include_str!("prelude.sh").split_inclusive('\n').map(str::trim_start);
    lines.filter(|line| !line.starts_with('#')).collect()
});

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
            Self::Reporting(_) => {
                r#"eval "$__hostrun_prelude"; eval "$__hostrun_line"; { __hostrun_report && :; } 2>/dev/null"#
            }
            Self::Plain => r#"eval "$__hostrun_prelude"; eval "$__hostrun_line""#,
            Self::Job => r#"exec 2>&1; eval "$__hostrun_prelude"; eval "$__hostrun_line""#,
        }
    }
}

pub async fn launch(
    program: &OsStr,
    mut line: String,
    role: Role<'_>,
    State { cwd, mut env }: State,
    settings: Settings,
) -> Result<Process, StartError> {
    // To the prelude, an empty line means one that waits on stdin.
    if line.is_empty() {
        line.push(':');
    }
    let is_inline = line.len() <= MAX_INLINE_BYTES;
    env.set("__hostrun_prelude", &*PRELUDE);
    env.set("__hostrun_line", if is_inline { &line } else { "" });
    env.set("__hostrun_channel", if let Role::Reporting(channel) = role { channel } else { Path::new("") });

    let mut command = Command::new(program, ["-c", role.script()], Settings { cwd: Some(cwd), env, ..settings });
    if !is_inline {
        command.stdio[0] = Stdio::Pipe;
    }
    if let Role::Job = role {
        command.stdio[2] = Stdio::Null;
    }
    let mut process = start(command).await?;
    if let Some(mut stdin) = process.stdin.take() {
        line.push_str("__hostrun_end");
        tokio::spawn(async move { stdin.write_all(line.as_bytes()).await });
    }
    Ok(process)
}
