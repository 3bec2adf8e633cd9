//! Starts the shell process that runs one line, after a prelude made of the scripts beside this file.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;

use super::State;
use crate::process::{Command, Environment, Process, Settings, StartError, Stdio, start};

/// Of every variable and function in the scripts.
pub const PRIVATE_PREFIX: &[u8] = b"_hr_";

/// A longer line goes through stdin, which costs one more process.
pub const MAX_INLINE_BYTES: usize = 32 * 1024;

static RECEIVE: LazyLock<String> = LazyLock::new(|| without_comments(include_str!("receive.sh")));
static LONG_LINE: LazyLock<String> = LazyLock::new(|| without_comments(include_str!("long_line.sh")));
static REPORT: LazyLock<String> = LazyLock::new(|| without_comments(include_str!("report.sh")));
static STAND_BY: LazyLock<String> = LazyLock::new(|| without_comments(include_str!("stand_by.sh")));
static CHAIN_TRAP: LazyLock<String> = LazyLock::new(|| without_comments(include_str!("chain_trap.sh")));

const REPORTING: &str = r#"eval "$_hr_prelude"; eval "$_hr_line"; { _hr_report && :; } 2>/dev/null"#;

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
            Self::Reporting(_) => REPORTING,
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

/// Starts a reporting shell that waits for its `assignment` on stdin, and writes to `receipt` before it runs the line.
pub async fn launch_standby(
    program: &OsStr,
    env: Environment,
    receipt: OwnedFd,
    settings: Settings,
) -> Result<Process, StartError> {
    let mut command = Command::new(program, ["-c", REPORTING], Settings { cwd: Some("/".into()), env, ..settings });
    command.settings.env.append("_hr_chain", &*CHAIN_TRAP);
    command.settings.env.append("_hr_prelude", [&*RECEIVE, &*REPORT, &*STAND_BY].map(String::as_str).concat());
    command.stdio = vec![Stdio::Pipe, Stdio::Pipe, Stdio::Pipe, Stdio::Given(receipt)];
    start(command).await
}

pub fn assignment(state: &State, channel: &Path, line: &str) -> Vec<u8> {
    let quoted = |text: &[u8]| {
        let pieces: Vec<_> = text.split(|byte| *byte == b'\'').collect();
        [b" '", &pieces.join(&br"'\''"[..])[..], b"'"].concat()
    };
    let words = [state.cwd.as_os_str(), channel.as_os_str(), line.as_ref()].into_iter().chain(state.env.get("OLDPWD"));
    let words: Vec<_> = words.map(|word| quoted(word.as_bytes())).collect();
    [b"{ set --", &words.concat()[..], b"; }\n"].concat()
}

fn without_comments(script: &str) -> String {
    script.split_inclusive('\n').map(str::trim_start).filter(|line| !line.starts_with('#')).collect()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Read;

    use super::*;
    use crate::process::runtime;

    #[test]
    fn a_standby_runs_nothing_of_an_assignment_that_was_cut_short() {
        let folder = tempfile::tempdir().unwrap();
        let state = State::new(folder.path().to_owned(), [("OLDPWD", "/")].into_iter().collect());
        let text = assignment(&state, Path::new("/no/channel"), ": >ran; : '; }' >>ran");
        for length in 0..text.len() {
            let (mut receipt, theirs) = std::io::pipe().unwrap();
            let exit = runtime().unwrap().block_on(async {
                let launched =
                    launch_standby("/bin/sh".as_ref(), state.env.clone(), theirs.into(), Settings::default());
                let mut process = launched.await.unwrap();
                assert!(process.stdin.take().unwrap().write_all(&text[..length]).await);
                process.control.finished().await
            });
            let is_whole = text[length..] == *b"\n";
            let seen = [exit.ok(), folder.path().join("ran").exists(), receipt.read(&mut [0]).unwrap() == 1];
            assert_eq!((seen, exit.cleanup.emptied), ([is_whole; 3], true), "after {length} bytes");
        }
    }
}
