//! Our side of the protocol. One call of ours is outstanding at a time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Notify;

use super::frames::{Awaited, Frames, Heard};
use super::functions::Functions;
use super::handshake::{self, Opening};
use super::ledger::{self, Ledger, Moment};
use super::permissions::Permissions;
use super::profile::Start;
use super::rpc;
use crate::agent::error::AgentError;
use crate::agent::permission::{Decision, Request};
use crate::agent::prompt::{Part, Prompt, TurnRequest};
use crate::agent::protocol::{Outgoing, Protocol, ProtocolEvent, Work};
use crate::agent::tools::{FunctionCall, FunctionOutput};
use crate::events::{Failure, FailureKind, FrameKind, Reader, Turn};

/// Several agents take seconds to exit, or never do, although they have saved the conversation.
const EXIT_WAIT: Duration = Duration::from_millis(250);

/// What we wait for.
enum Step {
    Greeting,
    Opening,
    /// The model that was asked for. A turn's prompt follows, or else the handshake's end.
    Model(String, Option<Prompt>),
    Prompt,
    Result,
    /// The turn is over, and the driver has yet to be told.
    Settling,
}

pub struct Client {
    frames: Frames,
    step: Step,
    calls_made: u64,
    opening: Opening,
    /// The session's, once it is open.
    model: Option<String>,
    choices: Vec<(&'static str, &'static str)>,
    takes_images: bool,
    may_be_command: bool,
    is_cancelled: bool,
    permissions: Permissions,
    functions: Option<Functions>,
    ledger: Option<Box<dyn Ledger>>,
    /// For the driver, one at each `catch_up`.
    news: VecDeque<ProtocolEvent>,
    bell: Arc<Notify>,
}

impl Client {
    pub fn new(start: Start, frames: Frames, functions: Option<Functions>) -> Self {
        let opening = Opening::new(&start);
        frames.state().turns.model.clone_from(&start.first_model);
        frames.state().session_id = opening.resume.clone().filter(|_| !opening.forks);
        Self {
            frames,
            step: Step::Greeting,
            calls_made: 0,
            opening,
            permissions: Permissions::new(&start),
            model: start.model,
            choices: start.choices,
            takes_images: false,
            may_be_command: start.run.options.expand_prompt,
            is_cancelled: false,
            bell: functions.as_ref().map(Functions::bell).unwrap_or_default(),
            functions,
            ledger: start.ledger,
            news: VecDeque::new(),
        }
    }

    fn call(&mut self, step: Step, method: &str, params: Value, outgoing: &mut Outgoing) {
        self.calls_made += 1;
        self.frames.state().awaited = Some(Awaited { id: self.calls_made, is_prompt: matches!(step, Step::Result) });
        rpc::call(self.calls_made, method, params, outgoing);
        self.step = step;
    }

    fn session_id(&self) -> String {
        self.frames.state().session_id.clone().unwrap_or_default()
    }

    fn current_model(&self) -> Option<String> {
        self.frames.state().turns.model.clone()
    }

    fn choose_model(&mut self, model: String, prompt: Option<Prompt>, outgoing: &mut Outgoing) {
        let (session_id, setting) = (self.session_id(), self.frames.state().model_setting.clone());
        let (method, params) = match setting {
            Some(id) => {
                ("session/set_config_option", json!({ "sessionId": session_id, "configId": id, "value": model }))
            }
            None => ("session/set_model", json!({ "sessionId": session_id, "modelId": model })),
        };
        self.call(Step::Model(model, prompt), method, params, outgoing);
    }

    fn send_prompt(&mut self, prompt: &Prompt, outgoing: &mut Outgoing) {
        let mut params = json!({ "sessionId": self.session_id() });
        params["prompt"] = rpc::blocks(prompt, self.may_be_command);
        self.call(Step::Result, "session/prompt", params, outgoing);
    }

    /// Ends a turn whose prompt is not sent.
    fn drop_turn(&mut self, failure: Failure, reader: &mut Reader) {
        reader.fail_turn(failure);
        self.step = Step::Settling;
        self.bell.notify_one();
    }

    fn go_on(&mut self, reader: &mut Reader, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        match std::mem::replace(&mut self.step, Step::Prompt) {
            Step::Opening if self.frames.state().session_id.is_none() => {
                return Some(ProtocolEvent::Refused("the agent named no conversation".to_owned()));
            }
            Step::Opening if !self.choices.is_empty() => {
                let (id, value) = self.choices.remove(0);
                let params = json!({ "sessionId": self.session_id(), "configId": id, "value": value });
                self.call(Step::Opening, "session/set_config_option", params, outgoing);
            }
            Step::Opening => match self.model.clone().filter(|model| Some(model) != self.current_model().as_ref()) {
                Some(model) => self.choose_model(model, None, outgoing),
                None => return Some(self.end_handshake(reader)),
            },
            Step::Model(model, prompt) => {
                self.frames.state().turns.model = Some(model);
                match prompt {
                    Some(_) if self.is_cancelled => self.drop_turn(Failure::interrupted(), reader),
                    Some(prompt) => self.send_prompt(&prompt, outgoing),
                    None => return Some(self.end_handshake(reader)),
                }
            }
            other => self.step = other,
        }
        None
    }

    fn end_handshake(&mut self, reader: &mut Reader) -> ProtocolEvent {
        let is_chosen = self.model.is_some();
        self.model = self.current_model();
        let refusal = self.frames.state().turns.habits.refusal(self.model.as_deref().unwrap_or_default(), is_chosen);
        let Some(failure) = refusal else {
            return ProtocolEvent::Ready;
        };
        reader.fail_turn(failure.clone());
        ProtocolEvent::Refused(failure.message)
    }

    fn act_on_frame(&mut self, reader: &mut Reader, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        let heard = self.frames.state().heard.take();
        match heard? {
            Heard::Greeting(capabilities) => match self.opening.call(capabilities) {
                Ok((method, params)) => {
                    self.takes_images = capabilities.takes_images;
                    self.call(Step::Opening, method, params, outgoing);
                }
                Err(reason) => return Some(ProtocolEvent::Refused(reason)),
            },
            Heard::Reply => return self.go_on(reader, outgoing),
            Heard::Error(reason) if matches!(self.step, Step::Greeting | Step::Opening | Step::Model(_, None)) => {
                return Some(ProtocolEvent::Refused(reason));
            }
            Heard::Error(_) | Heard::TurnEnd => {
                self.withdraw_requests(outgoing);
                self.step = Step::Settling;
            }
            Heard::BackgroundTurnEnd => return Some(ProtocolEvent::Unprompted),
            Heard::Permission(asked) => {
                let mut request = self.permissions.open(*asked);
                request.tool_name = self.frames.state().turns.calls.shown_name(&request.tool_name).to_owned();
                if !self.is_cancelled {
                    return Some(ProtocolEvent::Asked(request));
                }
                self.permissions.cancel_all(outgoing);
            }
            Heard::OtherRequest(id) => rpc::refuse(&id, outgoing),
        }
        None
    }

    fn withdraw_requests(&mut self, outgoing: &mut Outgoing) {
        self.news.extend(self.permissions.cancel_all(outgoing).into_iter().map(ProtocolEvent::Withdrawn));
        self.bell.notify_one();
    }

    async fn read_ledger(&mut self, moment: Moment, reader: &mut Reader) {
        let session_id = self.session_id();
        let entry = ledger::consult(&mut self.ledger, &session_id, moment).await;
        let mut state = self.frames.state();
        entry.usage.into_iter().for_each(|total| state.turns.meter.set_total(total));
        entry.answer.iter().for_each(|answer| state.turns.correct_answer(answer, &mut reader.tally));
        state.report_usage(&mut reader.tally);
        if let Some(failure) = entry.failure.filter(|_| matches!(reader.tally.turn, Turn::Ended(None))) {
            state.turns.words.abandon();
            reader.fail_turn(failure);
        }
    }

    async fn settle(&mut self, reader: &mut Reader) {
        self.read_ledger(Moment::TurnEnded, reader).await;
        self.frames.state().turns.settle(&mut reader.tally);
        if let Some(functions) = &mut self.functions {
            functions.end_turn(reader, &mut self.news);
        }
        self.news.push_back(ProtocolEvent::Answered);
        (self.step, self.is_cancelled) = (Step::Prompt, false);
    }
}

impl Protocol for Client {
    fn prepare<'a>(&'a mut self, _: &'a mut Reader) -> Work<'a, Result<(), AgentError>> {
        Box::pin(async {
            if let Some(id) = &self.opening.resume {
                let earlier = ledger::consult(&mut self.ledger, id, Moment::Resuming).await.usage;
                self.frames.state().turns.meter.resume(earlier);
            }
            Ok(())
        })
    }

    fn handshake(&mut self, outgoing: &mut Outgoing) -> bool {
        self.call(Step::Greeting, "initialize", handshake::greeting(), outgoing);
        true
    }

    fn prompt(&mut self, turn: TurnRequest, reader: &mut Reader, outgoing: &mut Outgoing) {
        // A prompt ends a turn that the agent began by itself.
        if reader.progress().turn_running {
            self.news.push_back(ProtocolEvent::Begun);
            self.bell.notify_one();
        }
        self.is_cancelled = false;
        self.frames.state().begin_turn(&mut reader.tally);
        let refusal = if !self.takes_images && turn.prompt.0.iter().any(|part| matches!(part, Part::Image(_))) {
            Some("the prompt was not sent: the agent takes no images")
        } else {
            let cannot_return = turn.model.is_some() && self.model.is_none();
            cannot_return.then_some("option `model` cannot be used for one turn: the agent does not name the session's")
        };
        if let Some(refusal) = refusal {
            return self.drop_turn(Failure::new(FailureKind::Other, refusal), reader);
        }
        match turn.model.or_else(|| self.model.clone()).filter(|model| Some(model) != self.current_model().as_ref()) {
            Some(model) => self.choose_model(model, Some(turn.prompt), outgoing),
            None => self.send_prompt(&turn.prompt, outgoing),
        }
    }

    fn give_output(&mut self, call: &FunctionCall, output: FunctionOutput, _: &mut Outgoing) {
        if let Some(functions) = &mut self.functions {
            functions.give_output(call, &output);
        }
    }

    fn interrupt(&mut self, reader: &Reader, outgoing: &mut Outgoing) {
        if reader.progress().turn_running {
            self.is_cancelled = true;
            rpc::cancel(&self.session_id(), outgoing);
            self.withdraw_requests(outgoing);
        }
    }

    fn wind_down(&mut self, reader: &Reader, outgoing: &mut Outgoing) -> bool {
        self.interrupt(reader, outgoing);
        true
    }

    fn answer(&mut self, request: &Request, decision: Decision, reader: &mut Reader, outgoing: &mut Outgoing) {
        let allows = matches!(decision, Decision::Allow { updated_input: None });
        let Some(is_denied) = self.permissions.answer(&request.id, allows, outgoing) else { return };
        if !is_denied {
            return self.frames.state().turns.calls.allow(&request.tool_call_id);
        }
        let message = if let Decision::Deny { message } = decision {
            message
        } else {
            let lack = if allows { "has no way to allow it only once" } else { "cannot take updatedInput" };
            let message = format!("{} {lack}, so the call was denied", reader.agent());
            reader.warn(&message);
            message
        };
        self.frames.state().turns.calls.deny(&request.tool_call_id, message, &mut reader.tally);
    }

    fn is_behind(&self) -> bool {
        matches!(self.step, Step::Settling)
            || !self.news.is_empty()
            || self.functions.is_some()
            || self.frames.state().turns.meter.wants_ledger
    }

    fn bell(&self) -> Option<Arc<Notify>> {
        Some(Arc::clone(&self.bell))
    }

    fn catch_up<'a>(&'a mut self, reader: &'a mut Reader, _: &'a mut Outgoing) -> Work<'a, Option<ProtocolEvent>> {
        Box::pin(async {
            let wants_ledger = std::mem::take(&mut self.frames.state().turns.meter.wants_ledger);
            if matches!(self.step, Step::Settling) {
                self.settle(reader).await;
            } else if wants_ledger {
                self.read_ledger(Moment::RequestEnded, reader).await;
            }
            if let Some(functions) = &mut self.functions {
                functions.catch_up(&self.frames, &mut reader.tally, &mut self.news);
            }
            if self.news.len() > 1 {
                self.bell.notify_one();
            }
            self.news.pop_front()
        })
    }

    fn after_exit<'a>(&'a mut self, reader: &'a mut Reader) -> Work<'a, ()> {
        Box::pin(async {
            self.functions = None;
            if matches!(self.step, Step::Result | Step::Settling) {
                self.frames.state().cut_short(&mut reader.tally);
                self.read_ledger(Moment::TurnEnded, reader).await;
            }
        })
    }

    fn exit_wait(&self) -> Option<Duration> {
        Some(EXIT_WAIT)
    }

    fn read(&mut self, _: FrameKind, _: &str, reader: &mut Reader, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        self.act_on_frame(reader, outgoing)
    }

    fn miss(&mut self, _: &str, reader: &mut Reader, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        self.act_on_frame(reader, outgoing)
    }
}
