//! What a run or a session asks of JavaScript, and the answers.

use std::sync::Arc;

use napi::Env;
use napi_derive::napi;
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::{Mutex, mpsc};

use super::feed::Extended;
use super::options::raw_json;
use super::prompt::{NativePart, prompt};
use crate::agent::questions::{self, Answer, AskedCall, Asker, Question, Reply, Subject};
use crate::agent::{Decision, FunctionOutput};
use crate::binding::json::to_json;
use crate::binding::promise::{self, Failure, Promise, Result, guarded};
use crate::events::CallDetails;

#[napi(object, object_from_js = false)]
pub struct NativeQuestion {
    pub number: u32,
    #[napi(ts_type = "'permission' | 'function' | 'background_turn' | 'withdrawn'")]
    pub kind: &'static str,
    /// The call, or the turn's result, as JSON.
    pub json: String,
    /// The call's `tool_call` event is on its way to a stream.
    pub has_event: bool,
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

/// It is given to one run or session.
#[napi]
pub struct NativeQuestions {
    asker: parking_lot::Mutex<Option<Asker>>,
    questions: Arc<Mutex<mpsc::Receiver<Question>>>,
    answers: mpsc::UnboundedSender<Answer>,
}

/// Without `questions`, there is nobody to ask.
pub fn asker(questions: Option<&NativeQuestions>) -> Asker {
    questions.and_then(|questions| questions.asker.lock().take()).unwrap_or_else(|| questions::channel().0)
}

#[napi]
impl NativeQuestions {
    #[napi(constructor)]
    #[allow(clippy::new_without_default, reason = "only JavaScript makes one")]
    pub fn new() -> Self {
        let (asker, caller) = questions::channel();
        Self { asker: Some(asker).into(), questions: Arc::new(caller.questions.into()), answers: caller.answers }
    }

    /// Null once the run or the session has ended.
    #[napi]
    pub fn next(&self, env: &Env) -> Result<Promise<Option<NativeQuestion>>> {
        let questions = Arc::clone(&self.questions);
        promise::spawn(env, async move { Ok(questions.lock().await.recv().await.map(Into::into)) })
    }

    #[napi]
    pub fn decide(&self, number: u32, answer: NativeAnswer) -> Result<()> {
        guarded(|| {
            self.send(number, Reply::Decision(answer.decision()?), answer.warning);
            Ok(())
        })
    }

    #[napi]
    pub fn give_output(&self, number: u32, output: Vec<NativePart>, is_error: bool, warning: Option<String>) {
        self.send(number, Reply::Output(FunctionOutput { content: prompt(output), is_error }), warning);
    }

    #[napi]
    pub fn note(&self, number: u32, warning: Option<String>) {
        self.send(number, Reply::Noted, warning);
    }

    fn send(&self, number: u32, reply: Reply, warning: Option<String>) {
        drop(self.answers.send(Answer { number, reply, warning }));
    }
}

impl From<Question> for NativeQuestion {
    fn from(Question { number, subject, .. }: Question) -> Self {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Call {
            tool_call_id: String,
            tool_name: String,
            input: Option<Box<RawValue>>,
            #[serde(flatten)]
            details: Option<CallDetails>,
        }
        let of_call = |kind, AskedCall { tool_call_id, tool_name, input, has_event }, details| Self {
            number,
            kind,
            json: to_json(&Call { tool_call_id, tool_name, input, details }),
            has_event,
        };
        match subject {
            Subject::Permission(call, details) => of_call("permission", call, Some(details)),
            Subject::Function(call) => of_call("function", call, None),
            Subject::BackgroundTurn(turn) => {
                Self { number, kind: "background_turn", json: to_json(&Extended::from(*turn)), has_event: false }
            }
            Subject::Withdrawn => Self { number, kind: "withdrawn", json: String::new(), has_event: false },
        }
    }
}
