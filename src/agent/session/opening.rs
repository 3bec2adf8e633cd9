//! Waits until a CLI that has just started can take a prompt.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::agent::error::AgentError;
use crate::agent::launch::Launch;
use crate::agent::protocol::ProtocolEvent;
use crate::process::Reason;

const MAX_WAIT: Duration = Duration::from_secs(60);

/// Gives the conversation's id. On failure, the CLI's tree is gone.
pub async fn await_handshake(mut launch: Launch) -> Result<(Launch, String), AgentError> {
    let Launch { cli, dialogue, session_id, .. } = &mut launch;
    let deadline = Instant::now() + MAX_WAIT;
    let (mut answer, abort) = (None, cli.abort_token());
    while answer.is_none() && !cli.is_over() {
        cli.flush(&mut dialogue.outgoing);
        tokio::select! {
            biased;
            () = abort.cancelled() => answer = Some(Err("it was aborted".to_owned())),
            () = sleep_until(deadline) => answer = Some(Err(format!("no answer within {} s", MAX_WAIT.as_secs()))),
            () = cli.listen(true, |reader, kind, line| match dialogue.read_frame(reader, kind, line) {
                Some(ProtocolEvent::Ready) => answer = Some(Ok(())),
                Some(ProtocolEvent::Refused(reason)) => answer = Some(Err(reason)),
                _ => {}
            }) => {}
        }
    }

    let id = cli.reader().session_id().map(str::to_owned).or(session_id.take());
    let cause = match (answer, id) {
        (Some(Ok(())), Some(id)) => return Ok((launch, id)),
        (Some(Ok(())), None) => "it named no conversation".to_owned(),
        (Some(Err(reason)), _) => reason,
        (None, _) => {
            let stderr = cli.take_stderr();
            cli.summarize(None, &stderr).failure.map_or_else(|| "it exited".to_owned(), |failure| failure.message)
        }
    };
    let agent = cli.reader().agent();
    cli.control().stop(Reason::Stopped);
    launch.cli.close().await;
    Err(AgentError::Startup { agent, cause })
}
