//! The permission requests that are with the caller.

use std::sync::Arc;

use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::agent::permission::Request;
use crate::json::Json;

/// A request beyond this many unanswered ones is denied.
const MAX_PENDING: usize = 256;
/// So is one that would take their inputs beyond this size. A larger one is put to the caller only alone.
const MAX_PENDING_BYTES: usize = 32 * 1024 * 1024;

#[derive(Debug)]
pub enum Question {
    Asked {
        number: u32,
        tool_call_id: String,
        tool_name: String,
        input: Option<Box<RawValue>>,
        /// A `tool_call` event of this id is on its way to a stream.
        has_event: bool,
        /// Its input counts until the caller has it, even if it is withdrawn before.
        share: Arc<OwnedSemaphorePermit>,
    },
    Withdrawn {
        number: u32,
    },
}

#[derive(Debug)]
pub struct Requests {
    questions: mpsc::Sender<Question>,
    pending: Vec<Pending>,
    asked: u32,
    bytes: Arc<Semaphore>,
}

#[derive(Debug)]
struct Pending {
    number: u32,
    request: Request,
    _share: Arc<OwnedSemaphorePermit>,
    /// Room for the withdrawal, set aside when asking, so that a full queue can never lose one.
    withdrawal: mpsc::OwnedPermit<Question>,
}

impl Requests {
    pub fn new() -> (Self, mpsc::Receiver<Question>) {
        let (questions, receiver) = mpsc::channel(2 * MAX_PENDING);
        (
            Self { questions, pending: Vec::new(), asked: 0, bytes: Arc::new(Semaphore::new(MAX_PENDING_BYTES)) },
            receiver,
        )
    }

    pub fn any_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Gives the request back, with the reason, if the caller cannot be asked.
    pub fn ask(&mut self, request: Request, has_event: bool) -> Option<(Request, &'static str)> {
        let input = request.input.as_deref().map(Json::from).unwrap_or_default();
        if input.is_too_wide() {
            return Some((request, "its input has too many values"));
        }
        let size = input.raw().map_or(0, str::len) + request.tool_name.len() + request.tool_call_id.len();
        let share =
            Arc::clone(&self.bytes).try_acquire_many_owned(size.min(MAX_PENDING_BYTES).try_into().unwrap_or(u32::MAX));
        let room = (self.questions.try_reserve(), self.questions.clone().try_reserve_owned(), share.map(Arc::new));
        let (true, (Ok(question), Ok(withdrawal), Ok(share))) = (self.pending.len() < MAX_PENDING, room) else {
            return Some((request, "too many are unanswered"));
        };
        self.asked = self.asked.wrapping_add(1);
        question.send(Question::Asked {
            number: self.asked,
            tool_call_id: request.tool_call_id.clone(),
            tool_name: request.tool_name.clone(),
            input: request.input.clone(),
            has_event,
            share: Arc::clone(&share),
        });
        self.pending.push(Pending { number: self.asked, request, _share: share, withdrawal });
        None
    }

    /// `None` if it has been withdrawn meanwhile.
    pub fn take(&mut self, number: u32) -> Option<Request> {
        let index = self.pending.iter().position(|pending| pending.number == number)?;
        Some(self.pending.swap_remove(index).request)
    }

    pub fn withdraw(&mut self, request_id: &str) {
        for Pending { number, withdrawal, .. } in
            self.pending.extract_if(.., |pending| pending.request.id == request_id)
        {
            withdrawal.send(Question::Withdrawn { number });
        }
    }
}
