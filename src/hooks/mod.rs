//! Runs command hooks, and decides from their answers as Claude Code does.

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

#[derive(Clone, Debug)]
pub struct Hook {
    /// A line for `/bin/sh`, or with `args`, a program.
    pub command: String,
    pub args: Option<Vec<String>>,
    /// Covers writing the input, running and draining.
    pub timeout: Duration,
    /// Its answer decides nothing.
    pub advisory: bool,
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
        let Some(args) = &self.args else { return vec!["-c".into(), self.command.clone()] };
        let project = env.get("CLAUDE_PROJECT_DIR").unwrap_or_default().to_string_lossy();
        let words = once(&self.command).chain(args).map(|word| word.replace("${CLAUDE_PROJECT_DIR}", &project));
        // Still through the shell, so that a missing program fails this hook and not the whole event.
        ["-c", r#"exec "$0" "$@""#].map(String::from).into_iter().chain(words).collect()
    }
}

#[derive(Debug)]
pub struct Event {
    pub name: String,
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
