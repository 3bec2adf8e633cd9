//! What is with the caller and waits for its answer: permission requests, calls of its functions, background turns.

use std::sync::Arc;

use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::permission::{Decision, Request};
use super::session::TurnResult;
use super::tools::{FunctionCall, FunctionOutput};
use crate::events::CallDetails;
use crate::json::Json;

/// A question beyond this many unanswered ones is not put.
const MAX_PENDING: usize = 256;
/// Nor is one that would take them beyond this size. A larger one is put to the caller only alone.
const MAX_PENDING_BYTES: usize = 32 * 1024 * 1024;

#[derive(Debug)]
pub struct Question {
    pub number: u32,
    pub subject: Subject,
    /// Its size counts until the caller has it, even if it is withdrawn before.
    _share: Option<Arc<OwnedSemaphorePermit>>,
}

#[derive(Debug)]
pub enum Subject {
    Permission(AskedCall, CallDetails),
    Function(AskedCall),
    BackgroundTurn(Box<TurnResult>),
    /// The question of this number needs no answer any more.
    Withdrawn,
}

#[derive(Debug)]
pub struct AskedCall {
    pub tool_call_id: String,
    pub tool_name: String,
    pub input: Option<Box<RawValue>>,
    /// A `tool_call` event of this id is on its way to a stream.
    pub has_event: bool,
}

#[derive(Debug)]
pub struct Answer {
    pub number: u32,
    pub reply: Reply,
    /// For the turn's summary.
    pub warning: Option<String>,
}

#[derive(Debug)]
pub enum Reply {
    Decision(Decision),
    Output(FunctionOutput),
    Noted,
}

/// What the CLI waits for.
#[derive(Debug)]
pub enum Awaited {
    Decision(Request),
    Output(FunctionCall),
    Nothing,
}

/// The caller's end.
pub struct Caller {
    pub questions: mpsc::Receiver<Question>,
    /// Unbounded, since each question gets one answer.
    pub answers: mpsc::UnboundedSender<Answer>,
}

/// The driver's end.
pub struct Asker {
    pub questions: Questions,
    pub answers: mpsc::UnboundedReceiver<Answer>,
}

pub fn channel() -> (Asker, Caller) {
    let ((sender, received), (answer, answers)) = (mpsc::channel(2 * MAX_PENDING), mpsc::unbounded_channel());
    let bytes = Arc::new(Semaphore::new(MAX_PENDING_BYTES));
    let questions = Questions { sender, pending: Vec::new(), asked: 0, bytes };
    (Asker { questions, answers }, Caller { questions: received, answers: answer })
}

#[derive(Debug)]
pub struct Questions {
    sender: mpsc::Sender<Question>,
    pending: Vec<Pending>,
    asked: u32,
    bytes: Arc<Semaphore>,
}

#[derive(Debug)]
struct Pending {
    number: u32,
    awaited: Awaited,
    _share: Arc<OwnedSemaphorePermit>,
    /// Room for the withdrawal, set aside when asking, so that a full queue can never lose one.
    withdrawal: mpsc::OwnedPermit<Question>,
}

impl Questions {
    pub fn hold_up_the_cli(&self) -> bool {
        self.pending.iter().any(|pending| !matches!(pending.awaited, Awaited::Nothing))
    }

    /// Gives `awaited` back, with the reason, if the caller cannot be asked.
    pub fn ask(&mut self, subject: Subject, awaited: Awaited) -> Option<(Awaited, &'static str)> {
        let size = match &subject {
            Subject::Permission(call, _) | Subject::Function(call) => {
                let input = call.input.as_deref().map(Json::from).unwrap_or_default();
                if input.is_too_wide() {
                    return Some((awaited, "its input has too many values"));
                }
                input.raw().map_or(0, str::len) + call.tool_name.len() + call.tool_call_id.len()
            }
            Subject::BackgroundTurn(turn) => {
                let calls = turn.summary.tool_calls.iter().map(|call| size_of_val(call) + call.details.size());
                turn.summary.final_message.as_ref().map_or(0, String::len) + calls.sum::<usize>()
            }
            Subject::Withdrawn => 0,
        };
        let share =
            Arc::clone(&self.bytes).try_acquire_many_owned(size.min(MAX_PENDING_BYTES).try_into().unwrap_or(u32::MAX));
        let room = (self.sender.try_reserve(), self.sender.clone().try_reserve_owned(), share.map(Arc::new));
        let (true, (Ok(question), Ok(withdrawal), Ok(share))) = (self.pending.len() < MAX_PENDING, room) else {
            return Some((awaited, "too many are unanswered"));
        };
        self.asked = self.asked.wrapping_add(1);
        question.send(Question { number: self.asked, subject, _share: Some(Arc::clone(&share)) });
        self.pending.push(Pending { number: self.asked, awaited, _share: share, withdrawal });
        None
    }

    /// `None` if it has been withdrawn meanwhile.
    pub fn take(&mut self, number: u32) -> Option<Awaited> {
        let index = self.pending.iter().position(|pending| pending.number == number)?;
        Some(self.pending.swap_remove(index).awaited)
    }

    pub fn withdraw(&mut self, is_meant: impl Fn(&Awaited) -> bool) -> Vec<Awaited> {
        let withdraw = |Pending { number, awaited, withdrawal, .. }| {
            withdrawal.send(Question { number, subject: Subject::Withdrawn, _share: None });
            awaited
        };
        self.pending.extract_if(.., |pending| is_meant(&pending.awaited)).map(withdraw).collect()
    }
}
