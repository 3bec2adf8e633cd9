//! Starts a command, and hands its tree to a supervisor.

use std::sync::Arc;

use tokio::runtime::Runtime;
use tokio::time::Instant;

use super::program::Program;
use super::supervisor::Supervisor;
use super::{
    Caller, Command, Control, Duplex, Input, Output, Settings, StartError, Stdio, account, require_unix, stdio,
    terminal, tree,
};
use crate::os::{self, Descriptor};
use crate::sandbox::{self, Confinement, Entry, Subject};

pub fn runtime() -> Result<&'static Runtime, StartError> {
    os::runtime().map_err(StartError::system("start hostrun's threads"))
}

tokio::task_local! {
    static LATER_CALLER: Arc<Caller>;
}

/// For a call that starts commands with the `Settings` of an earlier one, as a shell's line does: they get the user,
/// umask, priority and limits that this thread has now.
pub fn as_called_now<Work: Future>(work: Work) -> impl Future<Output = Work::Output> {
    LATER_CALLER.scope(Arc::new(Caller::now()), work)
}

#[derive(Debug)]
pub struct Process {
    pub control: Control,
    pub stdin: Option<Input>,
    pub stdout: Option<Output>,
    pub stderr: Option<Output>,
    pub further: Vec<Duplex>,
}

/// Returns once the command has been executed. Must be polled within `runtime()`.
pub async fn start(command: Command) -> Result<Process, StartError> {
    Ok(start_with_entry(command).await?.0)
}

/// For a caller that reports on the sandbox before the tree has ended.
pub async fn start_with_entry(mut command: Command) -> Result<(Process, Option<Arc<Entry>>), StartError> {
    let started = Instant::now();
    let _ = LATER_CALLER.try_with(|caller| command.settings.caller = Some(Arc::clone(caller)));
    account::check(&command.settings)?;
    if command.stdio.iter().skip(3).any(|stdio| matches!(stdio, Stdio::Pipe)) {
        require_unix("a 'pipe' in stdio beyond stderr")?;
    }
    let program = Program::resolve(&command)?;
    launch(program, &mut command, started).await
}

/// Starts a tree without a command, whose sandbox others can join until it is stopped. The variables of `settings` are
/// changed to suit that sandbox.
pub async fn hold_sandbox(settings: &mut Settings) -> Result<(Control, Arc<Entry>), StartError> {
    let Settings { cwd, env, caller, sandbox, cancel, folders, .. } = settings.clone();
    let held = Settings { cwd, env, caller, sandbox, cancel, folders, ..Settings::default() };
    let mut command = Command { stdio: Vec::new(), ..Command::new("", [""; 0], held) };
    let (process, entry) = launch(Program::default(), &mut command, Instant::now()).await?;
    settings.env = command.settings.env;
    Ok((process.control, entry.expect("the settings have a sandbox")))
}

async fn launch(
    program: Program,
    command: &mut Command,
    started: Instant,
) -> Result<(Process, Option<Arc<Entry>>), StartError> {
    let quota = command.settings.quota.as_ref().map(super::Quota::admit).transpose()?;
    let terminal = terminal::connect(command).map_err(StartError::system("open a terminal"))?;
    let (ours, theirs) = stdio::open(std::mem::take(&mut command.stdio), command.settings.merge_output)
        .map_err(StartError::system("make pipes"))?;
    let mut entry = match command.settings.sandbox.clone() {
        Some(confinement) => Some(Box::pin(enter(&confinement, &program, &mut command.settings, &theirs)).await?),
        None => None,
    };
    let tree = match launch_in(entry.as_ref(), program, command, theirs).await {
        Ok(tree) => tree,
        Err(error) => {
            if let Some(entry) = &entry {
                entry.close().await;
            }
            return Err(error);
        }
    };
    let opened = entry.as_mut().map_or(Ok(()), Entry::open_network);
    let entry = entry.map(Arc::new);
    let (control, requests) = Control::new(tree.pid(), started);
    let shared = Arc::clone(&control.shared);
    let stdin = ours.stdin.map(|pipe| Input::new(pipe, &shared));
    let [stdout, stderr] = ours.outputs.map(|pipe| pipe.map(|pipe| Output::new(pipe, &shared)));
    let stdout = terminal.map(|pipe| Output::new(pipe, &shared)).or(stdout);
    let further: Vec<_> = ours.further.into_iter().map(|ends| Duplex::new(ends, &shared)).collect();
    let watches =
        stdout.iter().chain(&stderr).chain(further.iter().map(|pipe| &pipe.output)).map(Output::watch).collect();
    let env = std::mem::take(&mut command.settings.env);
    let mut supervisor = Supervisor::new(tree, command.settings.clone(), shared, watches);
    (command.settings.env, supervisor.sandbox) = (env, entry.clone());
    tokio::spawn(supervisor.supervise(requests, quota));
    if let Err(error) = opened {
        control.kill(super::Reason::Stopped);
        control.finished().await;
        return Err(error.into());
    }
    Ok((Process { control, stdin, stdout, stderr, further }, entry))
}

async fn launch_in(
    entry: Option<&Entry>,
    mut program: Program,
    command: &mut Command,
    stdio: Vec<Descriptor>,
) -> Result<Box<dyn tree::Tree>, StartError> {
    if let Some(entry) = entry {
        if command.settings.terminal.is_some() {
            entry.check_terminal()?;
        }
        command.settings.folders.extend(entry.folder());
        let cwd = command.settings.cwd.clone().unwrap_or_default();
        let wrapped = entry.wrap(&mut program.path, &mut program.argv, &cwd, command.argv0.is_some())?;
        wrapped.map_err(|source| program.explain(source, command))?;
    }
    tree::launch(program, command, stdio, entry).await
}

async fn enter(
    confinement: &Confinement,
    program: &Program,
    settings: &mut Settings,
    stdio: &[Descriptor],
) -> Result<Entry, StartError> {
    let given = settings.cwd.clone().unwrap_or_default();
    let cwd = match confinement {
        // It may be a folder that only the sandbox has.
        Confinement::Shared(_) => given,
        Confinement::Own(_) => os::real_folder(&given).map_err(|source| StartError::BadCwd { path: given, source })?,
    };
    let program = (!program.argv.is_empty()).then_some(program.path.as_path());
    Ok(sandbox::enter(confinement, Subject { program, cwd, env: &mut settings.env, stdio }).await?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::{Containment, Reason};

    #[test]
    fn a_tree_is_stopped_when_its_owner_panics() {
        for containment in [None, Some(Containment::ProcessGroup)] {
            let command = Command::new("sleep", ["60"], Settings { containment, ..Settings::default() });
            let exit = runtime().unwrap().block_on(async {
                let Process { control, .. } = start(command).await.unwrap();
                let shared = Arc::clone(&control.shared);
                tokio::spawn(async move { panic!("the owner of {}", control.pid()) }).await.unwrap_err();
                shared.exit.wait().await.clone()
            });
            assert_eq!((exit.reason, exit.cleanup.emptied), (Reason::Stopped, true));
        }
    }
}
