//! Starts a command, and hands its tree to a supervisor.

use std::sync::Arc;

use tokio::runtime::Runtime;
use tokio::time::Instant;

use super::program::Program;
use super::supervisor::Supervisor;
use super::{Command, Control, Input, Output, StartError, stdio, tree};
use crate::os;

pub fn runtime() -> Result<&'static Runtime, StartError> {
    os::runtime().map_err(StartError::system("start hostrun's threads"))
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
    let program = Program::resolve(&command)?;
    let (ours, theirs) = stdio::open(std::mem::take(&mut command.stdio)).map_err(StartError::system("make pipes"))?;
    let tree = tree::launch(program, &command, theirs).await?;
    let (control, requests) = Control::new(tree.pid(), started);
    let shared = Arc::clone(&control.shared);
    let stdin = ours.stdin.map(|pipe| Input::new(pipe, &shared));
    let [stdout, stderr] = ours.outputs.map(|pipe| pipe.map(|pipe| Output::new(pipe, &shared)));
    let watches = stdout.iter().chain(&stderr).map(Output::watch).collect();
    tokio::spawn(Supervisor::new(tree, command.settings, shared, watches).supervise(requests));
    Ok(Process { control, stdin, stdout, stderr })
}
