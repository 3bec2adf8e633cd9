//! Runs command hooks, and decides from their answers as Claude Code does.

pub mod condition;
mod reply;
mod rules;
mod verdict;

use std::iter::once;
use std::time::Duration;

use tokio::task::JoinSet;

pub use rules::Decision;
pub use verdict::{Outcome, Report};

use crate::process::{Command, Environment, Ran, Settings, StartError, run};
use crate::stream::capture::{Capture, Overflow};

const MAX_STDOUT_BYTES: usize = 16 * 1024 * 1024;
const MAX_STDERR_BYTES: usize = 64 * 1024;
const PLACEHOLDERS: [&str; 3] = ["CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA"];

#[derive(Clone, Debug)]
pub struct Hook {
    /// A line for `/bin/sh`, or with `args`, a program.
    pub command: String,
    pub args: Option<Vec<String>>,
    /// Covers writing the input, running and draining.
    pub timeout: Duration,
    /// Its answer decides nothing.
    pub advisory: bool,
    /// Its line is for `pwsh`.
    pub powershell: bool,
    /// `"onFailure": "block"`.
    pub blocks_on_failure: bool,
}

impl Hook {
    /// A hook that talks too much runs on, because its exit code may still refuse something.
    pub async fn run(&self, input: Vec<u8>, settings: Settings) -> Result<Ran, StartError> {
        let settings = Settings { timeout: Some(self.timeout), kill_grace: Duration::ZERO, ..settings };
        let command = Command::new(crate::os::SHELL, self.shell_arguments(&settings.env), settings);
        let stdout = Capture::new(MAX_STDOUT_BYTES, Overflow::Head);
        run(command, Some(input), [stdout, Capture::new(MAX_STDERR_BYTES, Overflow::HeadTail)]).await
    }

    fn shell_arguments(&self, env: &Environment) -> Vec<String> {
        let words = match &self.args {
            Some(args) => once(&self.command).chain(args).map(|word| fill_in(word, env)).collect(),
            None if self.powershell => {
                Ok(["pwsh", "-NoProfile", "-NonInteractive", "-Command", &self.command].map(String::from).into())
            }
            None => return vec!["-c".into(), self.command.clone()],
        };
        // Still through the shell, so that a missing program or variable fails this hook and not the whole event.
        let (line, words): (_, Vec<_>) = match words {
            Ok(words) => (r#"exec "$0" "$@""#, words),
            Err(name) => (r#"echo "$0 is not set in env" >&2; exit 127"#, vec![name.to_owned()]),
        };
        ["-c", line].map(String::from).into_iter().chain(words).collect()
    }
}

/// Replaces each placeholder once, or gives the name of one that has no value.
fn fill_in(word: &str, env: &Environment) -> Result<String, &'static str> {
    let mut pieces = word.split("${");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match PLACEHOLDERS.iter().find_map(|name| Some((*name, piece.strip_prefix(name)?.strip_prefix('}')?))) {
            Some((name, rest)) => filled.extend([&env.get(name).ok_or(name)?.to_string_lossy(), rest]),
            None => filled.extend(["${", piece]),
        }
    }
    Ok(filled)
}

#[derive(Debug)]
pub struct Event {
    pub name: String,
    /// What its matchers test, such as the name of the tool.
    pub subject: Option<String>,
    /// What each hook reads on stdin.
    pub input: Vec<u8>,
    /// Whether a hook that fails counts as one that refuses.
    pub fail_closed: bool,
}

/// Runs all at once, and returns when every tree is gone, even if one could not start.
pub async fn run_all(hooks: Vec<Hook>, event: Event, settings: Settings) -> Result<Outcome, StartError> {
    let mut running = JoinSet::new();
    for (position, hook) in hooks.into_iter().enumerate() {
        let (input, settings) = (event.input.clone(), settings.clone());
        running.spawn(async move { Ok((position, hook.run(input, settings).await?, hook)) });
    }
    let finished: Vec<_> = running.join_all().await.into_iter().collect::<Result<_, StartError>>()?;
    Ok(Outcome::decide(&event, finished))
}
