//! The client's side of `codex app-server`.

use serde_json::json;

use super::approvals::{Approvals, Item};
use super::handshake::Handshake;
use super::logs::Logs;
use super::rpc;
use super::turn::{Turn, Usual};
use crate::agent::adapter::Planning;
use crate::agent::error::AgentError;
use crate::agent::permission::{Decision, Request};
use crate::agent::prompt::{Prompt, TurnRequest};
use crate::agent::protocol::{MAX_ID_BYTES, Outgoing, Protocol, ProtocolEvent, TOO_LONG, Work, fields_before};
use crate::agent::tools::{FunctionCall, FunctionOutput};
use crate::events::{Failure, FailureKind, FrameKind, MAX_SUBAGENTS, Reader, short_id};
use crate::json::{Json, fields_of, shape};

const MAX_CHARACTERS: usize = 1_048_576;
const CLEAN: &str = "thread/backgroundTerminals/clean";

shape! {
    struct Message<'a> { id: Json<'a>, method: Json<'a>, params: Json<'a>, result: Json<'a>, error: Option<Refusal<'a>> }
    struct Refusal<'a> { message: Json<'a> }
    struct Params<'a> {
        request_id = "requestId": Json<'a>,
        thread_id = "threadId": Json<'a>,
        item: Option<Item<'a>>,
        turn: Option<Named<'a>>,
        name: Json<'a>,
        status: Json<'a>,
        call_id = "callId": Json<'a>,
        tool: Json<'a>,
        arguments: Json<'a>,
    }
    struct Opened<'a> { thread: Option<Named<'a>>, model: Json<'a>, effort = "reasoningEffort": Json<'a> }
    struct Named<'a> { id: Json<'a>, path: Json<'a> }
}

pub struct AppServer {
    handshake: Handshake,
    usual: Usual,
    turn: Option<Turn>,
    approvals: Approvals,
    /// The thread and the turn of each subagent that is at work. An interrupt of our turn would not reach them.
    subagents: Vec<(String, String)>,
    /// Our latest turn was interrupted, so a subagent that only now sets to work is too.
    stops_subagents: bool,
    logs: Logs,
    logs_have_news: bool,
}

impl AppServer {
    pub fn new(run: &Planning) -> Result<Self, AgentError> {
        let (effort, output_schema) = (run.options.effort.clone(), run.options.output_schema.clone());
        Ok(Self {
            handshake: Handshake::new(run)?,
            usual: Usual { model: None, names_effort: effort.is_some(), effort, output_schema },
            turn: None,
            approvals: Approvals::default(),
            subagents: Vec::new(),
            stops_subagents: false,
            logs: Logs::new(run),
            logs_have_news: false,
        })
    }

    fn read_reply(&mut self, message: Message, reader: &mut Reader, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        let refusal = message.error.map(|error| error.message.string().unwrap_or_default());
        match (&*message.id.text()?, refusal) {
            (id, Some(reason)) if self.handshake.is_reply(id) => return Some(ProtocolEvent::Refused(reason)),
            (id, None) if self.handshake.is_reply(id) => {
                if self.handshake.opens_thread(id) {
                    self.thread_opened(message.result.read::<Option<Opened>>().unwrap_or_default());
                }
                return self.handshake.read(message.result, reader, outgoing);
            }
            ("turn/start", Some(reason)) => {
                self.turn.take()?;
                reader.fail_turn(Failure::new(FailureKind::Other, reason));
                return Some(ProtocolEvent::Answered);
            }
            ("turn/start", None) => return Some(ProtocolEvent::Begun),
            ("thread/settings/update", Some(reason)) => {
                reader.warn(&format!("codex could not go back to the session's model and effort: {reason}"));
            }
            // A reply that comes after its turn was given up must not end the next.
            (CLEAN, _) => self.turn.as_mut().filter(|turn| turn.interrupted)?.cleaned = true,
            (id, refusal) => self.turn.as_mut()?.steer_answered(id, refusal.is_none()),
        }
        None
    }

    fn thread_opened(&mut self, Opened { thread, model, effort }: Opened) {
        (self.usual.model, self.usual.effort) = (model.string(), self.usual.effort.take().or_else(|| effort.string()));
        if let Some((id, path)) = thread.and_then(|thread| short_id(thread.id).zip(thread.path.string())) {
            self.logs.follow(&id, Some(path.into()));
        }
    }

    fn read_request(&mut self, id: &str, method: &str, params: Json, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        if method == "item/tool/call" {
            let Params { call_id, tool, arguments, .. } = params.read::<Option<Params>>().unwrap_or_default();
            let (key, name) = (short_id(call_id).unwrap_or_default(), short_id(tool).unwrap_or_default());
            let (tool_call_id, request_id) = (key.clone(), id.to_owned());
            return Some(ProtocolEvent::Called(FunctionCall {
                key,
                request_id,
                tool_call_id,
                name,
                input: arguments.to_raw(),
            }));
        }
        let request = self.approvals.read(id, method, params);
        if request.is_none() {
            rpc::refuse(id, "hostrun answers permission requests only", outgoing);
        }
        request.map(ProtocolEvent::Asked)
    }

    fn read_notification(
        &mut self,
        method: &str,
        params: Params,
        reader: &mut Reader,
        outgoing: &mut Outgoing,
    ) -> Option<ProtocolEvent> {
        let subagent =
            short_id(params.thread_id).filter(|thread| reader.session_id().is_some_and(|ours| thread != ours));
        match (method, subagent) {
            ("serverRequest/resolved", _) => {
                return Some(ProtocolEvent::Withdrawn(params.request_id.raw()?.to_owned()));
            }
            ("mcpServer/startupStatus/updated", None) if !params.status.is("starting") => {
                return self.handshake.server_settled(params.name);
            }
            ("thread/tokenUsage/updated", _) => self.logs_have_news = true,
            ("turn/started", None) => self.turn.as_mut()?.started(params.turn?.id.string(), reader, outgoing),
            ("turn/started", Some(thread)) if self.subagents.len() < MAX_SUBAGENTS => {
                self.subagents.push((thread, short_id(params.turn?.id)?));
                self.stop_subagents(outgoing);
            }
            ("turn/completed", Some(thread)) => self.subagents.retain(|(working, _)| *working != thread),
            ("item/started", _) => {
                // The request that made the call is in the rollout by now, and is reported only after the call.
                self.logs_have_news = true;
                self.approvals.item_started(&params.item?);
            }
            ("item/completed", _) => {
                let item = params.item?;
                self.approvals.item_completed(&item);
                self.logs_have_news |= item.kind.is("contextCompaction");
                self.turn.iter_mut().for_each(|turn| turn.steer_delivered(item.client_id, reader));
                return short_id(item.id).filter(|_| item.kind.is("dynamicToolCall")).map(ProtocolEvent::Withdrawn);
            }
            _ => {}
        }
        None
    }

    fn stop_subagents(&mut self, outgoing: &mut Outgoing) {
        for (thread, turn) in self.subagents.extract_if(.., |_| self.stops_subagents) {
            let params = json!({ "threadId": thread, "turnId": turn });
            rpc::call_as(&format!("interrupt {turn}"), "turn/interrupt", &params, outgoing);
            rpc::call_as(&format!("clean {turn}"), CLEAN, &json!({ "threadId": thread }), outgoing);
        }
    }

    fn turn_is_over(&self) -> bool {
        let is_quiet = |turn: &Turn| !turn.interrupted || (turn.cleaned && !self.approvals.any_command_running());
        self.turn.as_ref().is_some_and(|turn| turn.has_ended && !turn.awaits_reply() && is_quiet(turn))
    }
}

impl Protocol for AppServer {
    fn prepare<'a>(&'a mut self, reader: &'a mut Reader) -> Work<'a, Result<(), AgentError>> {
        Box::pin(self.handshake.recall(&mut self.logs, reader))
    }

    fn handshake(&mut self, outgoing: &mut Outgoing) -> bool {
        self.handshake.go_on(None, outgoing);
        true
    }

    fn prompt(&mut self, turn: TurnRequest, reader: &mut Reader, outgoing: &mut Outgoing) {
        // A turn that was given up has not put these back.
        self.turn.iter().for_each(|earlier| earlier.restore(&self.usual, reader, outgoing));
        (self.turn, self.stops_subagents) = (Some(Turn::begin(turn, &self.usual, reader, outgoing)), false);
    }

    fn steer(&mut self, message: &Prompt, reader: &mut Reader, outgoing: &mut Outgoing) -> Result<(), AgentError> {
        if message.map(|text| text.chars().count(), |_| 0).iter().sum::<usize>() > MAX_CHARACTERS {
            return Err(AgentError::InvalidOption("codex takes no message of more than 1048576 characters"));
        }
        self.turn.as_mut().ok_or(AgentError::NoTurn)?.steer(message, reader, outgoing);
        let progress = reader.progress();
        if progress.turn_running && !progress.in_tool_call {
            reader.warn("usage may leave out a model request that a steering message cut off");
        }
        Ok(())
    }

    fn give_output(&mut self, call: &FunctionCall, output: FunctionOutput, outgoing: &mut Outgoing) {
        rpc::give_output(call, &output, outgoing);
    }

    fn interrupt(&mut self, reader: &Reader, outgoing: &mut Outgoing) {
        if let Some(turn) = &mut self.turn {
            turn.interrupted = true;
            turn.send_interrupt(reader, outgoing);
            if turn.has_ended {
                rpc::call(CLEAN, &json!({ "threadId": reader.session_id() }), outgoing);
            }
        }
        self.stops_subagents = true;
        self.stop_subagents(outgoing);
    }

    fn wind_down(&mut self, reader: &Reader, outgoing: &mut Outgoing) -> bool {
        self.interrupt(reader, outgoing);
        self.turn.is_some()
    }

    fn answer(&mut self, request: &Request, decision: Decision, reader: &mut Reader, outgoing: &mut Outgoing) {
        if matches!(decision, Decision::Allow { updated_input: Some(_) }) {
            reader.warn("codex cannot take updatedInput, so the call was denied");
        }
        let result = self.approvals.decide(request, matches!(decision, Decision::Allow { updated_input: None }));
        rpc::reply(&request.id, &result, outgoing);
    }

    fn is_behind(&self) -> bool {
        self.logs_have_news || self.turn_is_over()
    }

    fn catch_up<'a>(
        &'a mut self,
        reader: &'a mut Reader,
        outgoing: &'a mut Outgoing,
    ) -> Work<'a, Option<ProtocolEvent>> {
        Box::pin(async {
            self.after_exit(reader).await;
            self.logs_have_news = false;
            let is_over = self.turn_is_over();
            let turn = self.turn.take_if(|turn| is_over && !turn.go_on(&self.usual, reader, outgoing))?;
            turn.restore(&self.usual, reader, outgoing);
            Some(ProtocolEvent::Answered)
        })
    }

    fn after_exit<'a>(&'a mut self, reader: &'a mut Reader) -> Work<'a, ()> {
        Box::pin(async { self.logs.read(&mut reader.tally, &mut |_, _, _| {}).await })
    }

    fn read(
        &mut self,
        kind: FrameKind,
        line: &str,
        reader: &mut Reader,
        outgoing: &mut Outgoing,
    ) -> Option<ProtocolEvent> {
        if kind == FrameKind::TurnEnd {
            let Some(turn) = self.turn.as_mut().filter(|turn| !turn.has_ended) else {
                return Some(ProtocolEvent::Unprompted);
            };
            turn.end();
            if turn.interrupted {
                // The interrupt itself leaves a command running.
                rpc::call(CLEAN, &json!({ "threadId": reader.session_id() }), outgoing);
            }
            return None;
        }
        let message: Message = fields_of(line);
        // The server's request ids overlap a client's, so the method decides what a message is.
        let Some(method) = message.method.text() else { return self.read_reply(message, reader, outgoing) };
        match message.id.raw() {
            Some(id) if id.len() > MAX_ID_BYTES => None,
            Some(id) => self.read_request(id, &method, message.params, outgoing),
            None => self.read_notification(&method, message.params.read::<Option<Params>>()?, reader, outgoing),
        }
    }

    fn miss(&mut self, head: &str, reader: &mut Reader, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        if head.starts_with(r#"{"id":"private-"#) {
            return Some(ProtocolEvent::Refused("its configuration is longer than maxLineBytes".to_owned()));
        }
        let start = fields_before("params", head)?;
        let message: Message = fields_of(&start);
        if let Some(id) = message.id.raw() {
            rpc::refuse(id, TOO_LONG, outgoing);
        } else if message.method.is("turn/completed") && head.contains(reader.session_id()?) {
            reader.lose_result();
            return self.read(FrameKind::TurnEnd, head, reader, outgoing);
        }
        None
    }
}
