//! Waits until a CLI that has just started can take a prompt.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::agent::error::AgentError;
use crate::agent::launch::Launch;
use crate::agent::protocol::Notice;
use crate::process::Reason;

const MAX_WAIT: Duration = Duration::from_secs(60);

/// Gives the conversation's id. On failure, the CLI's tree is gone.
pub async fn greet(mut launch: Launch) -> Result<(Launch, String), AgentError> {
    let Launch { wire, dialogue, session_id, .. } = &mut launch;
    let deadline = Instant::now() + MAX_WAIT;
    let mut answer = None;
    dialogue.greet();
    while answer.is_none() && !wire.is_over() {
        wire.flush(&mut dialogue.outbox).await;
        tokio::select! {
            biased;
            () = sleep_until(deadline) => answer = Some(Err(format!("no answer within {} s", MAX_WAIT.as_secs()))),
            () = wire.listen(true, |reader, kind, line| match dialogue.hear(reader, kind, line) {
                Some(Notice::Ready) => answer = Some(Ok(())),
                Some(Notice::Refused(reason)) => answer = Some(Err(reason)),
                Some(Notice::Asked(request)) => dialogue.refuse(&request, reader),
                _ => {}
            }) => {}
        }
    }

    let id = wire.reader().session_id().map(str::to_owned).or(session_id.take());
    let cause = match (answer, id) {
        (Some(Ok(())), Some(id)) => return Ok((launch, id)),
        (Some(Ok(())), None) => "it named no conversation".to_owned(),
        (Some(Err(reason)), _) => reason,
        (None, _) => {
            let stderr = wire.take_stderr();
            wire.summarize(None, &stderr).failure.map_or_else(|| "it exited".to_owned(), |failure| failure.message)
        }
    };
    let agent = wire.reader().agent();
    wire.control().stop(Reason::Stopped);
    launch.wire.close().await;
    Err(AgentError::Startup { agent, cause })
}
