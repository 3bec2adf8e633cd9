//! `runAgent` and `streamAgent`.

use napi::Env;
use napi_derive::napi;

use super::event::filter;
use super::feed::{NativeAgentFeed, Source};
use super::options::NativeAgentOptions;
use super::prompt::{NativePart, prompt};
use super::questions::{NativeQuestions, asker};
use crate::agent::{TurnRequest, single};
use crate::binding::cancel::Cancellation;
use crate::binding::process::options::NativeProcessOptions;
use crate::binding::promise::{self, Promise, Result};

/// Resolves once the CLI has been executed.
#[napi]
pub fn start_agent(
    env: &Env,
    options: NativeAgentOptions,
    process: NativeProcessOptions,
    parts: Vec<NativePart>,
    events: Option<Vec<String>>,
    questions: Option<&NativeQuestions>,
    cancellation: Option<&Cancellation>,
) -> Result<Promise<NativeAgentFeed>> {
    let (options, settings) = (options.try_into()?, process.into_settings(env, cancellation)?);
    let turn = TurnRequest { prompt: prompt(parts), events: filter(events), ..TurnRequest::default() };
    let starting = single::start(options, settings, turn, asker(questions));
    promise::spawn(env, async { Ok(Source::Run(starting.await?.into()).into()) })
}
