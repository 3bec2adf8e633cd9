//! The permission requests that are with the caller.

use serde_json::value::RawValue;
use tokio::sync::mpsc;

use crate::agent::permission::Request;

/// A request beyond this many unanswered ones is denied.
const MAX_PENDING: usize = 256;

#[derive(Debug)]
pub enum Question {
    Asked { number: u32, tool_call_id: String, tool_name: String, input: Option<Box<RawValue>> },
    Withdrawn { number: u32 },
}

#[derive(Debug)]
pub struct Requests {
    questions: mpsc::Sender<Question>,
    pending: Vec<Pending>,
    asked: u32,
}

#[derive(Debug)]
struct Pending {
    number: u32,
    request: Request,
    /// Room for the withdrawal, set aside when asking, so that a full queue can never lose one.
    withdrawal: mpsc::OwnedPermit<Question>,
}

impl Requests {
    pub fn new() -> (Self, mpsc::Receiver<Question>) {
        let (questions, receiver) = mpsc::channel(2 * MAX_PENDING);
        (Self { questions, pending: Vec::new(), asked: 0 }, receiver)
    }

    pub fn any_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Gives the request back if the caller cannot be asked.
    pub fn ask(&mut self, request: Request) -> Option<Request> {
        let room = (self.questions.try_reserve(), self.questions.clone().try_reserve_owned());
        let (true, (Ok(question), Ok(withdrawal))) = (self.pending.len() < MAX_PENDING, room) else {
            return Some(request);
        };
        self.asked = self.asked.wrapping_add(1);
        question.send(Question::Asked {
            number: self.asked,
            tool_call_id: request.tool_call_id.clone(),
            tool_name: request.tool_name.clone(),
            input: request.input.clone(),
        });
        self.pending.push(Pending { number: self.asked, request, withdrawal });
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
