//! `summarize` and `summarizeFile`. Each gives an `AgentSummary` as JSON.

use napi::Env;
use napi::bindgen_prelude::{Either, Uint8ArraySlice};
use napi_derive::napi;

use super::options::{adapter, path_at_call};
use super::summary::AgentSummary;
use crate::agent::saved::{self, Known};
use crate::binding::json::to_json;
use crate::binding::promise::{self, Failure, Promise, Result, blocking, guarded};

#[napi]
pub fn summarize(
    transcript: Either<String, Uint8ArraySlice>,
    agent: Option<String>,
    exit_code: Option<i32>,
) -> Result<String> {
    guarded(|| {
        let bytes = match &transcript {
            Either::A(text) => text.as_bytes(),
            Either::B(bytes) => bytes.as_ref(),
        };
        Ok(to_json(&AgentSummary::from(saved::summarize(bytes, known(agent, exit_code)?)?)))
    })
}

#[napi]
pub fn summarize_file(
    env: &Env,
    path: String,
    agent: Option<String>,
    exit_code: Option<i32>,
) -> Result<Promise<String>> {
    let path = path_at_call(path);
    let work = move || Ok(to_json(&AgentSummary::from(saved::summarize_file(&path, known(agent, exit_code)?)?)));
    promise::spawn(env, async { blocking(work).await? })
}

fn known(agent: Option<String>, exit_code: Option<i32>) -> std::result::Result<Known, Failure> {
    Ok(Known { agent: agent.as_deref().map(adapter).transpose()?, exit_code })
}
