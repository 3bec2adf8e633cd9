//! `openAgent`.

use std::time::Duration;

use napi::Env;
use napi_derive::napi;

use super::event::filter;
use super::feed::{NativeAgentFeed, Source};
use super::options::NativeAgentOptions;
use super::prompt::{NativePart, prompt};
use super::questions::{NativeQuestions, asker};
use crate::agent::TurnRequest;
use crate::agent::session::Session;
use crate::binding::cancel::Cancellation;
use crate::binding::process::exit::Exit;
use crate::binding::process::options::{NativeProcessOptions, duration};
use crate::binding::promise::{self, Promise, Result, guarded};

#[napi(object, object_to_js = false)]
pub struct NativeTurnOptions {
    pub events: Option<Vec<String>>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub timeout_ms: Option<f64>,
}

#[napi]
pub struct NativeAgentSession {
    session: Session,
}

#[napi]
pub fn open_agent(
    env: &Env,
    options: NativeAgentOptions,
    process: NativeProcessOptions,
    questions: &NativeQuestions,
    cancellation: Option<&Cancellation>,
) -> Result<Promise<NativeAgentSession>> {
    let (options, settings) = (options.try_into()?, process.into_settings(env, cancellation)?);
    let opening = Session::open(options, settings, asker(Some(questions)));
    promise::spawn(env, async { Ok(NativeAgentSession { session: Box::pin(opening).await? }) })
}

#[napi]
impl NativeAgentSession {
    #[napi(getter)]
    pub fn id(&self) -> String {
        self.session.id.clone()
    }

    #[napi(getter)]
    pub fn pid(&self) -> i32 {
        self.session.pid
    }

    #[napi]
    pub fn prompt(&self, number: u32, parts: Vec<NativePart>, options: NativeTurnOptions) -> Result<NativeAgentFeed> {
        let NativeTurnOptions { events, model, effort, timeout_ms } = options;
        let request = TurnRequest { prompt: prompt(parts), events: filter(events), model, effort };
        let timeout = timeout_ms.map(|ms| duration(Some(ms)).unwrap_or(Duration::MAX));
        guarded(|| Ok(Source::Turn(self.session.prompt(number, request, timeout)?.into()).into()))
    }

    #[napi]
    pub fn abort(&self, number: u32) {
        self.session.abort(number);
    }

    #[napi]
    pub fn steer(&self, env: &Env, parts: Vec<NativePart>) -> Result<Promise<()>> {
        let taken = guarded(|| Ok(self.session.steer(prompt(parts))?))?;
        promise::spawn(env, async { Ok(taken.await?) })
    }

    #[napi]
    pub fn interrupt(&self, env: &Env) -> Result<Promise<()>> {
        promise::when_done(env, self.session.interrupt())
    }

    #[napi]
    pub fn pause(&self, env: &Env) -> Result<Promise<()>> {
        promise::guarded(|| Ok(crate::process::require_unix("pause")?))?;
        promise::when_done(env, self.session.pause())
    }

    #[napi]
    pub fn resume(&self, env: &Env) -> Result<Promise<()>> {
        promise::when_done(env, self.session.resume())
    }

    #[napi]
    pub fn close(&self) {
        self.session.close();
    }

    #[napi]
    pub fn exited(&self, env: &Env) -> Result<Promise<Exit>> {
        let exited = self.session.exited();
        promise::spawn(env, async { Ok(exited.await?.into()) })
    }
}
