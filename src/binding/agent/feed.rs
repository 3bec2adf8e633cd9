//! The events and the result of a run or of a turn, which JavaScript pulls.

use std::sync::Arc;

use napi::Env;
use napi_derive::napi;
use serde::Serialize;

use super::event::events_json;
use super::summary::{AgentSummary, AgentUsage, to_json};
use crate::agent::session::TurnResult;
use crate::agent::single::AgentResult;
use crate::agent::{Batch, Consumer};
use crate::binding::process::exit::Exit;
use crate::binding::promise::{self, Failure, Promise, Result};

#[napi(object, object_from_js = false)]
pub struct NativeAgentResult {
    /// All of the result but `exit`.
    pub json: String,
    /// A turn has none.
    pub exit: Option<Exit>,
}

#[napi(object, object_from_js = false)]
pub struct NativeAgentBatch {
    /// An array of `ProgressEvent`, as JSON.
    pub events: String,
    /// Only in the last batch.
    pub result: Option<NativeAgentResult>,
}

#[derive(Serialize)]
struct Extended {
    #[serde(flatten)]
    summary: AgentSummary,
    #[serde(flatten)]
    extra: Extra,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Extra {
    Stderr(String),
    TurnUsage(Option<AgentUsage>),
}

impl From<AgentResult> for NativeAgentResult {
    fn from(AgentResult { summary, exit, stderr }: AgentResult) -> Self {
        Self {
            json: to_json(&Extended { summary: summary.into(), extra: Extra::Stderr(stderr) }),
            exit: Some(exit.into()),
        }
    }
}

impl From<TurnResult> for NativeAgentResult {
    fn from(TurnResult { summary, turn_usage }: TurnResult) -> Self {
        let extra = Extra::TurnUsage(turn_usage.map(Into::into));
        Self { json: to_json(&Extended { summary: summary.into(), extra }), exit: None }
    }
}

pub enum Source {
    Run(Arc<Consumer<AgentResult>>),
    Turn(Arc<Consumer<TurnResult>>),
}

/// Being collected as garbage counts as leaving.
#[napi]
pub struct NativeAgentFeed {
    source: Source,
}

impl From<Source> for NativeAgentFeed {
    fn from(source: Source) -> Self {
        Self { source }
    }
}

#[napi]
impl NativeAgentFeed {
    /// One call at a time, and none after the result.
    #[napi]
    pub fn next(&self, env: &Env) -> Result<Promise<NativeAgentBatch>> {
        match &self.source {
            Source::Run(consumer) => promise::spawn_batched(env, next_batch(Arc::clone(consumer))),
            Source::Turn(consumer) => promise::spawn_batched(env, next_batch(Arc::clone(consumer))),
        }
    }

    /// Stops the run, or interrupts the turn. Its result still comes.
    #[napi]
    pub fn leave(&self) {
        match &self.source {
            Source::Run(consumer) => consumer.leave(),
            Source::Turn(consumer) => consumer.leave(),
        }
    }
}

async fn next_batch<T: Into<NativeAgentResult>>(
    consumer: Arc<Consumer<T>>,
) -> std::result::Result<NativeAgentBatch, Failure> {
    let Batch { events, result } = consumer.next().await?;
    Ok(NativeAgentBatch { events: events_json(events), result: result.map(Into::into) })
}
