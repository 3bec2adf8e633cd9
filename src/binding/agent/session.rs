//! `openAgent`.

use std::sync::Arc;

use napi::Env;
use napi_derive::napi;
use tokio::sync::{Mutex, mpsc};

use super::event::filter;
use super::feed::{NativeAgentFeed, Source};
use super::options::{NativeAgentOptions, raw_json};
use crate::agent::Decision;
use crate::agent::session::{Question, Session};
use crate::binding::cancel::Cancellation;
use crate::binding::json::to_json;
use crate::binding::process::exit::Exit;
use crate::binding::process::options::NativeProcessOptions;
use crate::binding::promise::{self, Failure, Promise, Result, guarded};

#[napi(object, object_from_js = false)]
pub struct NativeQuestion {
    pub number: u32,
    /// Absent when the question of this number is withdrawn.
    pub call: Option<NativeAskedCall>,
    /// The call's `tool_call` event is on its way to a stream.
    pub has_event: bool,
}

#[napi(object, object_from_js = false)]
pub struct NativeAskedCall {
    pub tool_call_id: String,
    pub tool_name: String,
    /// As JSON.
    pub input: String,
}

#[napi(object, object_to_js = false)]
pub struct NativeAnswer {
    /// The message of a denial. Without one, the call is allowed.
    pub denial: Option<String>,
    /// As JSON.
    pub updated_input: Option<String>,
    /// For the turn's summary.
    pub warning: Option<String>,
}

impl NativeAnswer {
    pub fn decision(&self) -> std::result::Result<Decision, Failure> {
        Ok(match self.denial.clone() {
            Some(message) => Decision::Deny { message },
            None => Decision::Allow { updated_input: raw_json(self.updated_input.clone())? },
        })
    }
}

#[napi]
pub struct NativeAgentSession {
    session: Session,
    questions: Arc<Mutex<mpsc::Receiver<Question>>>,
}

#[napi]
pub fn open_agent(
    env: &Env,
    options: NativeAgentOptions,
    process: NativeProcessOptions,
    cancellation: Option<&Cancellation>,
) -> Result<Promise<NativeAgentSession>> {
    let (options, settings) = (options.try_into()?, process.into_settings(env, cancellation)?);
    promise::spawn(env, async move {
        let (session, questions) = Session::open(options, settings).await?;
        Ok(NativeAgentSession { session, questions: Arc::new(Mutex::new(questions)) })
    })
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
    pub fn prompt(&self, text: String, events: Option<Vec<String>>) -> Result<NativeAgentFeed> {
        guarded(|| Ok(Source::Turn(self.session.prompt(text, filter(events))?.into()).into()))
    }

    /// Null once the session has ended.
    #[napi]
    pub fn next_question(&self, env: &Env) -> Result<Promise<Option<NativeQuestion>>> {
        let questions = Arc::clone(&self.questions);
        promise::spawn(env, async move { Ok(questions.lock().await.recv().await.map(Into::into)) })
    }

    #[napi]
    pub fn answer(&self, question: u32, answer: NativeAnswer) -> Result<()> {
        guarded(|| {
            self.session.answer(question, answer.decision()?, answer.warning);
            Ok(())
        })
    }

    #[napi]
    pub fn interrupt(&self, env: &Env) -> Result<Promise<()>> {
        promise::when_done(env, self.session.interrupt())
    }

    #[napi]
    pub fn pause(&self, env: &Env) -> Result<Promise<()>> {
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

impl From<Question> for NativeQuestion {
    fn from(question: Question) -> Self {
        match question {
            Question::Asked { number, tool_call_id, tool_name, input, has_event, .. } => Self {
                number,
                has_event,
                call: Some(NativeAskedCall { tool_call_id, tool_name, input: to_json(&input) }),
            },
            Question::Withdrawn { number } => Self { number, call: None, has_event: false },
        }
    }
}
