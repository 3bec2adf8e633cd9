//! `summarize` and `summarizeFile`. Each gives an `AgentSummary` as JSON.

use napi::Env;
use napi::bindgen_prelude::{Either, Uint8ArraySlice};
use napi_derive::napi;

use super::options::{Agent, path_at_call};
use super::summary::AgentSummary;
use crate::agent::saved;
use crate::binding::json::to_json;
use crate::binding::promise::{self, Failure, Promise, Result, guarded};

#[napi]
pub fn summarize(
    transcript: Either<String, Uint8ArraySlice>,
    agent: Option<Agent>,
    exit_code: Option<i32>,
) -> Result<String> {
    guarded(|| {
        let bytes = match &transcript {
            Either::A(text) => text.as_bytes(),
            Either::B(bytes) => bytes.as_ref(),
        };
        Ok(to_json(&AgentSummary::from(saved::summarize(bytes, agent.map(Into::into), exit_code)?)))
    })
}

#[napi]
pub fn summarize_file(
    env: &Env,
    path: String,
    agent: Option<Agent>,
    exit_code: Option<i32>,
) -> Result<Promise<String>> {
    let path = path_at_call(path);
    let work =
        move || Ok(to_json(&AgentSummary::from(saved::summarize_file(&path, agent.map(Into::into), exit_code)?)));
    promise::spawn(env, async { tokio::task::spawn_blocking(work).await.map_err(Failure::internal)? })
}
