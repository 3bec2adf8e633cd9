//! A shell that remembers: its state, its private files and everything that it has started.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::confine::confine;
use super::flavor::{self, Flavor};
use super::line::{Line, has_substitution};
use super::line_files::LineFiles;
use super::script::{Interpreter, Role};
use super::state::lists_jobs;
use super::trees::{Pass, Trees};
use super::{Job, JobOptions, Limits, Notice, Outcome, ShellError, State};
use crate::process::{
    AfterExit, Command, Environment, FolderHold, PrivateFolder, Process, Reason, Settings, StartError, find_program,
    require_unix, run,
};
use crate::stream::capture::{Capture, Overflow};
use crate::terminal::Terminal;

const PROBE_TIMEOUT: Duration = Duration::from_secs(30);
const PROBE_OUTPUT_BYTES: usize = 4096;

#[derive(Debug)]
pub struct Options {
    pub program: OsString,
    /// Absolute.
    pub root: PathBuf,
    pub max_jobs: usize,
    /// Where private folders are made.
    pub tmp: PathBuf,
    /// Whether commands get a `TMPDIR` of their own, which goes with the shell.
    pub private_tmp: bool,
    /// For every tree. Its environment is the first state's.
    pub settings: Settings,
}

#[derive(Debug)]
pub struct Shell {
    options: Options,
    interpreter: Interpreter,
    state: Mutex<State>,
    trees: Trees,
    job_slots: Arc<Semaphore>,
    /// Held for the whole of a line, so that two never share the channel.
    files: tokio::sync::Mutex<Option<LineFiles>>,
    private_tmp: Mutex<Option<PrivateFolder>>,
}

impl Shell {
    /// Runs an empty line, so that a bad directory or program is an error here and not later.
    pub async fn open(mut options: Options) -> Result<Self, ShellError> {
        require_unix("a shell")?;
        // A probe that was killed for a limit would be taken for no shell.
        let quota = options.settings.quota.take();
        options.settings.cwd = Some(options.root.clone());
        // Found once: a line may well export a PATH without it.
        options.program = options.root.join(find_program(&options.program, &options.settings)?).into();
        let (sandbox, files) = confine(&mut options).await?.unzip();
        let private_tmp = options.private_tmp && sandbox.is_none();
        let private_tmp = private_tmp.then(|| PrivateFolder::create(&options.tmp, "hostrun-tmp-")).transpose()?;
        if let Some(folder) = &private_tmp {
            options.settings.env.set("TMPDIR", folder.path());
            options.settings.folders.push(folder.hold());
        }
        let mut shell = Self {
            state: Mutex::new(State::new(options.root.clone(), std::mem::take(&mut options.settings.env))),
            trees: Trees::within(sandbox),
            job_slots: Arc::new(Semaphore::new(options.max_jobs)),
            files: tokio::sync::Mutex::new(files),
            private_tmp: Mutex::new(private_tmp),
            interpreter: Interpreter { program: options.program.clone(), flavor: Flavor::Posix },
            options,
        };
        if let Err(error) = shell.probe().await {
            shell.close().await;
            return Err(error);
        }
        shell.options.settings.quota = quota;
        Ok(shell)
    }

    async fn probe(&mut self) -> Result<(), ShellError> {
        let env = self.state.get_mut().env.clone();
        self.interpreter.flavor = ask_flavor(&self.options, env).await?;
        self.options.settings.after_exit = AfterExit::Linger;
        let limits = Limits { timeout: PROBE_TIMEOUT, max_output_bytes: PROBE_OUTPUT_BYTES, ..Limits::default() };
        let probe = self.exec(String::new(), &limits).await?;
        if probe.notices.iter().any(|notice| matches!(notice, Notice::StateNotKept)) {
            return Err(ShellError::NotAShell { program: self.options.program.clone().into() });
        }
        Ok(())
    }

    pub fn cwd(&self) -> PathBuf {
        self.state.lock().cwd.clone()
    }

    /// Runs a line in the current state, and takes over the state that it leaves.
    pub async fn exec(&self, line: String, limits: &Limits) -> Result<Outcome, ShellError> {
        let mut files = self.files.lock().await;
        let (mut pass, started) = (self.trees.admit()?, Instant::now());
        if let Some(lost) = files.as_ref().filter(|files| !files.channel.is_in_place()) {
            if self.options.settings.sandbox.is_some() {
                return Err(ShellError::FolderLost { folder: lost.folder.path().to_owned() });
            }
            *files = None;
        }
        let files = match &mut *files {
            Some(intact) => intact,
            absent => absent.insert(LineFiles::create(&self.options.tmp)?),
        };
        let mut settings = self.settings(Some(limits.timeout), Some(files.folder.hold()));
        settings.merge_output = limits.merge_output;
        let substitutes = has_substitution(&line);
        let process = match self.launch_here(line, Role::Reporting(files.channel.path()), settings, &mut pass).await {
            Err(ShellError::DirectoryLost(notice)) => {
                return Ok(Outcome { notices: vec![notice], ..Outcome::default() });
            }
            launched => launched?,
        };
        let (mut outcome, report) =
            files.follow(Line { pass, process, started, substitutes }, limits, &self.trees).await;
        // After `server &`, held output is what was asked for. If any is lost, the next line's result says so.
        if !substitutes && lists_jobs(&report) {
            outcome.notices.retain(|notice| !matches!(notice, Notice::OutputUnfinished));
        }
        Ok(self.take_over(outcome, &report))
    }

    /// Runs a line beside the others, in a state of its own that is not kept. Long output is not spilled.
    pub async fn exec_aside(&self, line: String, state: State, limits: &Limits) -> Result<Outcome, ShellError> {
        let (mut pass, started) = (self.trees.admit()?, Instant::now());
        let settings = self.settings(Some(limits.timeout), None);
        let substitutes = has_substitution(&line);
        let process = self.interpreter.launch(line, Role::Plain, state, settings, &mut pass).await?;
        Ok(Line { pass, process, started, substitutes }.follow(limits, None, &self.trees).await)
    }

    /// Starts a job, in the current state unless it is given one.
    pub async fn start(&self, line: String, state: Option<State>, options: JobOptions) -> Result<Job, ShellError> {
        let mut pass = self.trees.admit()?;
        let slot = Arc::clone(&self.job_slots).try_acquire_owned();
        let slot = slot.map_err(|_| ShellError::TooManyJobs { max_jobs: self.options.max_jobs })?;
        let mut settings = Settings { cancel: options.cancel.clone(), ..self.settings(options.timeout, None) };
        let pty = options.terminal.map(|size| settings.open_terminal(size)).transpose()?;
        let process = match state {
            Some(state) => self.interpreter.launch(line, Role::Job, state, settings, &mut pass).await?,
            None => self.launch_here(line, Role::Job, settings, &mut pass).await?,
        };
        let terminal = pty.zip(options.terminal).map(|(pty, size)| Terminal::new(pty, size, process.control.clone()));
        Ok(Job::follow(process, terminal, options, pass, slot))
    }

    /// The current state, in another directory and with more variables.
    pub fn state_with(&self, cwd: &Path, added: &Environment) -> State {
        let mut state = self.state.lock().clone();
        added.iter().for_each(|(name, value)| state.env.set(name, value));
        state.moved_to(self.options.root.join(cwd).components().collect())
    }

    /// Returns when every tree and file is gone.
    pub async fn close(&self) {
        self.trees.close().await;
        let mut files = self.files.lock().await;
        let private_tmp = self.private_tmp.lock().take();
        for folder in [files.take().map(|files| files.folder), private_tmp].into_iter().flatten() {
            folder.close().await;
        }
    }

    /// If the current directory is gone, nothing starts and the shell goes back to its root.
    async fn launch_here(
        &self,
        line: String,
        role: Role<'_>,
        settings: Settings,
        pass: &mut Pass,
    ) -> Result<Process, ShellError> {
        let (state, root) = (self.state.lock().clone(), &self.options.root);
        let lost = state.cwd.clone();
        match self.interpreter.launch(line, role, state, settings, pass).await {
            Err(StartError::BadCwd { .. }) if lost != *root => {
                let mut state = self.state.lock();
                *state = state.clone().moved_to(root.clone());
                Err(ShellError::DirectoryLost(Notice::DirectoryLost { lost, root: root.clone() }))
            }
            launched => Ok(launched?),
        }
    }

    fn take_over(&self, mut outcome: Outcome, report: &[u8]) -> Outcome {
        // Bash runs its EXIT trap on SIGTERM too, and would report a line that is half done.
        let report = if outcome.reason == Some(Reason::Exited) { report } else { &[] };
        let mut state = self.state.lock();

        match state.after(report, self.interpreter.flavor) {
            Some((next, notices)) => {
                *state = next;
                outcome.notices.extend(notices);
            }
            None => outcome.notices.push(Notice::StateNotKept),
        }
        let excess = self.options.settings.quota.as_ref().and_then(|quota| quota.take_excess());
        outcome.notices.extend(excess.map(Notice::OverQuota));
        outcome
    }

    fn settings(&self, timeout: Option<Duration>, folder: Option<FolderHold>) -> Settings {
        let mut settings = Settings { timeout, ..self.options.settings.clone() };
        settings.folders.extend(folder);
        settings
    }
}

async fn ask_flavor(Options { program, settings, .. }: &Options, env: Environment) -> Result<Flavor, ShellError> {
    let mut settings = Settings { timeout: Some(PROBE_TIMEOUT), env, ..settings.clone() };
    for name in flavor::MISLEADING_VARIABLES {
        settings.env.remove(name);
    }
    // Neither zsh nor a bash that believes itself started by ssh may find the user's files.
    for name in ["ZDOTDIR", "HOME"] {
        settings.env.set(name, "/dev/null");
    }
    let captures = [(); 2].map(|()| Capture::new(PROBE_OUTPUT_BYTES, Overflow::HeadTail));
    let ran = run(Command::new(program, ["-c", flavor::QUESTION], settings), None, captures).await?;
    if ran.exit.reason == Reason::Timeout {
        return Err(ShellError::NotAShell { program: program.into() });
    }
    Ok(Flavor::from_answer(&ran.stdout.into_text()))
}
