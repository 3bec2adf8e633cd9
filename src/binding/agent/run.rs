//! `runAgent` and `streamAgent`.

use napi::Env;
use napi_derive::napi;

use super::event::filter;
use super::feed::{NativeAgentFeed, Source};
use super::options::NativeAgentOptions;
use crate::agent::single;
use crate::binding::cancel::Cancellation;
use crate::binding::process::options::NativeProcessOptions;
use crate::binding::promise::{self, Promise, Result};

/// Resolves once the CLI has been executed. Without `events`, every type is wanted.
#[napi]
pub fn start_agent(
    env: &Env,
    options: NativeAgentOptions,
    process: NativeProcessOptions,
    prompt: String,
    events: Option<Vec<String>>,
    cancellation: Option<&Cancellation>,
) -> Result<Promise<NativeAgentFeed>> {
    let (options, settings) = (options.try_into()?, process.into_settings(env, cancellation)?);
    promise::spawn(env, async move {
        Ok(Source::Run(single::start(options, settings, prompt, filter(events)).await?.into()).into())
    })
}
