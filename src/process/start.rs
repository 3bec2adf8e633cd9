//! Starts a command, and hands its tree to a supervisor.

use std::sync::Arc;

use tokio::runtime::Runtime;
use tokio::time::Instant;

use super::program::Program;
use super::supervisor::Supervisor;
use super::{Caller, Command, Control, Input, Output, StartError, stdio, tree};
use crate::os;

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
}

/// Returns once the command has been executed. Must be polled within `runtime()`.
pub async fn start(mut command: Command) -> Result<Process, StartError> {
    let started = Instant::now();
    let _ = LATER_CALLER.try_with(|caller| command.settings.caller = Some(Arc::clone(caller)));
    let program = Program::resolve(&command)?;
    let quota = command.settings.quota.as_ref().map(super::Quota::admit).transpose()?;
    let (ours, theirs) = stdio::open(std::mem::take(&mut command.stdio)).map_err(StartError::system("make pipes"))?;
    let tree = tree::launch(program, &command, theirs).await?;
    let (control, requests) = Control::new(tree.pid(), started);
    let shared = Arc::clone(&control.shared);
    let stdin = ours.stdin.map(|pipe| Input::new(pipe, &shared));
    let [stdout, stderr] = ours.outputs.map(|pipe| pipe.map(|pipe| Output::new(pipe, &shared)));
    let watches = stdout.iter().chain(&stderr).map(Output::watch).collect();
    tokio::spawn(Supervisor::new(tree, command.settings, shared, watches).supervise(requests, quota));
    Ok(Process { control, stdin, stdout, stderr })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::{Containment, Reason, Settings};

    #[test]
    fn a_tree_is_stopped_when_its_owner_panics() {
        for containment in [None, Some(Containment::ProcessGroup)] {
            let command = Command::new("sleep", ["60"], Settings { containment, ..Settings::default() });
            let exit = runtime().unwrap().block_on(async {
                let Process { control, .. } = start(command).await.unwrap();
                let shared = Arc::clone(&control.shared);
                tokio::spawn(async move { panic!("the owner of {}", control.pid()) }).await.unwrap_err();
                *shared.exit.wait().await
            });
            assert_eq!((exit.reason, exit.cleanup.emptied), (Reason::Stopped, true));
        }
    }
}
