//! The events and the result of a run or of a turn, which JavaScript pulls.

use std::sync::Arc;

use napi_derive::napi;
use serde::Serialize;

use super::summary::{AgentSummary, AgentUsage};
use crate::agent::session::TurnResult;
use crate::agent::single::AgentResult;
use crate::agent::{AgentError, Batch, Consumer, ReadyQueue};
use crate::binding::json::to_json;
use crate::binding::process::exit::Exit;

#[derive(Serialize)]
pub struct Extended {
    #[serde(flatten)]
    summary: AgentSummary,
    #[serde(flatten)]
    extra: Extra,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Extra {
    Run { stderr: String, exit: Exit },
    Turn { turn_usage: Option<AgentUsage> },
}

impl From<AgentResult> for Extended {
    fn from(AgentResult { summary, exit, stderr }: AgentResult) -> Self {
        Self { summary: summary.into(), extra: Extra::Run { stderr, exit: exit.into() } }
    }
}

impl From<TurnResult> for Extended {
    fn from(TurnResult { summary, turn_usage }: TurnResult) -> Self {
        Self { summary: summary.into(), extra: Extra::Turn { turn_usage: turn_usage.map(Into::into) } }
    }
}

#[derive(Clone)]
pub enum Source {
    Run(Arc<Consumer<AgentResult>>),
    Turn(Arc<Consumer<TurnResult>>),
}

impl Source {
    pub fn connect(&self, ready_queue: &Arc<ReadyQueue>, ticket: u32) {
        match self {
            Self::Run(consumer) => consumer.connect(ready_queue, ticket),
            Self::Turn(consumer) => consumer.connect(ready_queue, ticket),
        }
    }

    pub fn has_ended(&self) -> bool {
        match self {
            Self::Run(consumer) => consumer.has_ended(),
            Self::Turn(consumer) => consumer.has_ended(),
        }
    }

    /// The result is JSON.
    pub fn take(&self) -> Option<Result<Batch<String>, AgentError>> {
        fn convert(Batch { events, result }: Batch<impl Into<Extended>>) -> Batch<String> {
            Batch { events, result: result.map(|result| to_json(&result.into())) }
        }
        Some(match self {
            Self::Run(consumer) => consumer.take()?.map(convert),
            Self::Turn(consumer) => consumer.take()?.map(convert),
        })
    }
}

/// Being collected as garbage counts as leaving.
#[napi]
pub struct NativeAgentFeed {
    pub(super) source: Source,
}

impl From<Source> for NativeAgentFeed {
    fn from(source: Source) -> Self {
        Self { source }
    }
}

#[napi]
impl NativeAgentFeed {
    /// Stops the run, or interrupts the turn. Its result still comes.
    #[napi]
    pub fn leave(&self) {
        match &self.source {
            Source::Run(consumer) => consumer.leave(),
            Source::Turn(consumer) => consumer.leave(),
        }
    }
}

impl Drop for NativeAgentFeed {
    fn drop(&mut self) {
        self.leave();
    }
}
