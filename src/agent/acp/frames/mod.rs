//! Reads an agent's side of the protocol.
//!
//! A transcript lacks our side, so a reply is told by its place and its shape. In a live run the client shares this
//! state, says which reply it waits for, and takes what is [`Heard`], so that no frame is parsed twice.

mod calls;
mod meter;
mod shapes;
mod turn;
mod words;

use std::sync::Arc;

pub use meter::{Meter, inclusive_usage};
use parking_lot::{Mutex, MutexGuard};
use shapes::{Frame, Params, Reply, model_setting};
pub use shapes::{RpcError, Update};
pub use turn::early_stop;

use super::habits::Meaning;
use super::handshake::Capabilities;
use super::permissions::Asked;
use super::profile::Profile;
use crate::agent::mcp;
use crate::agent::protocol::MAX_ID_BYTES;
use crate::events::{Circumstances, Dialect, Failure, FailureKind, FrameKind, Tally, Turn, short_id};
use crate::json::{Json, fields_of, parse};

const NO_NEWS: [&str; 12] = [
    "available_commands_update",
    "compaction_summary_chunk",
    "compaction_update",
    "current_mode_update",
    "plan_removed",
    "plan_update",
    "session_info_update",
    "session_message",
    "session_message_chunk",
    "subagent_update",
    "usage_update",
    "user_message_chunk",
];

/// The name that an agent gives itself, if this is its first frame.
pub fn introduction(line: &str) -> Option<String> {
    let reply = fields_of::<Frame>(line).result.read::<Option<Reply>>()?;
    // MCP's first reply is alike, but its version is a date.
    reply.protocol.count().map(|_| reply.agent.at(&["name"]).string().unwrap_or_default())
}

/// What the latest frame means for the client.
pub enum Heard {
    Greeting(Capabilities),
    /// To any other call than a prompt.
    Reply,
    /// To any call. The turn has ended with this message.
    Error(String),
    TurnEnd,
    BackgroundTurnEnd,
    Permission(Box<Asked>),
    /// With its id.
    OtherRequest(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Greeting,
    /// What comes now is the history of a conversation that is being loaded.
    Opening,
    Open,
}

/// The call of ours that is outstanding.
#[derive(Clone, Copy)]
pub struct Awaited {
    pub id: u64,
    pub is_prompt: bool,
}

#[derive(Clone)]
pub struct Frames(Arc<Mutex<State>>);

pub struct State {
    pub turns: turn::Turns,
    pub awaited: Option<Awaited>,
    pub heard: Option<Heard>,
    pub session_id: Option<String>,
    /// The id of the setting that chooses the model, if the agent has one.
    pub model_setting: Option<String>,
    is_live: bool,
    /// Since the last turn ended.
    has_worked_unasked: bool,
    stage: Stage,
    version: Option<String>,
    last_reply: Option<String>,
}

impl Frames {
    pub fn live(profile: &dyn Profile) -> Self {
        let frames = Self::saved(profile);
        frames.state().is_live = true;
        frames.state().turns.calls.is_timed = true;
        frames
    }

    pub fn saved(profile: &dyn Profile) -> Self {
        Self(Arc::new(Mutex::new(State {
            turns: turn::Turns::new(profile.habits(), calls::Calls::new(profile.mcp_prefix(mcp::SERVER))),
            awaited: None,
            heard: None,
            session_id: None,
            model_setting: None,
            is_live: false,
            has_worked_unasked: false,
            stage: Stage::Greeting,
            version: None,
            last_reply: None,
        })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }
}

impl Dialect for Frames {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<FrameKind> {
        let frame = parse::<Option<Frame>>(line).ok()??;
        let mut state = self.state();
        state.heard = None;
        let is_request = !frame.id.is_nullish();
        Some(match (frame.method.text().as_deref(), frame.params.unwrap_or_default()) {
            (Some(method), params) if is_request => state.request(frame.id, method, params, tally),
            (Some("session/update"), params) => state.update(params, tally),
            (Some(method), _) => state.notification(method, parse::<Json>(line).ok()?.at(&["params"]), tally),
            (None, _) if frame.error.is_none() && frame.result.is_absent() => FrameKind::Unknown,
            (None, _) => state.reply(frame.id, frame.result, frame.error, tally),
        })
    }

    fn read_start(&mut self, start: &str, tally: &mut Tally) {
        let Frame { id, method, params, .. } = fields_of(start);
        let (mut state, params) = (self.state(), params.unwrap_or_default());
        state.heard = None;
        match (method.is_absent(), id.raw()) {
            (false, Some(id)) => state.heard = (id.len() <= MAX_ID_BYTES).then(|| Heard::OtherRequest(id.to_owned())),
            (true, Some(_)) if state.is_awaited(id) => {
                state.fail(Failure::new(FailureKind::NoResult, "a reply was longer than maxLineBytes"), tally);
            }
            (_, None) => state.miss_update(params, tally),
            _ => {}
        }
    }

    fn conclude(&self, tally: &mut Tally, _: &Circumstances) {
        let mut state = self.state();
        if !state.is_live {
            state.cut_short(tally);
        }
        let turns = &mut state.turns;
        turns.settle(tally);
        if !matches!(tally.turn, Turn::NotBegun) {
            turns.meter.conclude(tally);
        }
    }
}

impl State {
    pub fn begin_turn(&mut self, tally: &mut Tally) {
        self.turns.settle(tally);
        self.has_worked_unasked = false;
        self.announce(tally);
        tally.begin_turn();
        self.turns.meter.begin_turn();
        self.turns.meter.report(tally);
    }

    /// The frames have ended. A turn that is still running gets no result.
    pub fn cut_short(&mut self, tally: &mut Tally) {
        if matches!(tally.turn, Turn::Running) {
            self.turns.habits.count(Json::default(), Json::default(), &mut self.turns.meter);
        }
    }

    pub fn report_usage(&mut self, tally: &mut Tally) {
        self.turns.meter.report(tally);
    }

    fn announce(&self, tally: &mut Tally) {
        if let Some(id) = &self.session_id {
            let model = self.turns.model.as_deref().map(|id| self.turns.habits.model_name(id).to_owned());
            tally.start(id, model, self.version.clone());
        }
    }

    fn is_awaited(&mut self, id: Json) -> bool {
        if self.is_live {
            return self.awaited.is_some_and(|call| id.count() == Some(call.id));
        }
        let id = id.raw().filter(|id| id.len() <= MAX_ID_BYTES).map(str::to_owned);
        std::mem::replace(&mut self.last_reply, id.clone()) != id
    }

    fn reply(&mut self, id: Json, result: Json, error: Option<RpcError>, tally: &mut Tally) -> FrameKind {
        let reply = result.read::<Option<Reply>>().unwrap_or_default();
        let is_greeting = reply.protocol.count().is_some() && !self.is_live;
        if !self.is_awaited(id) && !is_greeting {
            let what = error.map_or_else(|| "a result".to_owned(), |error| format!("an error ({})", error.text()));
            tally.warn(&format!("the agent sent {what} that answers no open request, and it was ignored"));
            return FrameKind::Ordinary;
        }
        let is_prompt =
            self.awaited.take().map_or(error.is_some() || !reply.stop_reason.is_absent(), |it| it.is_prompt);
        match (self.stage, &error) {
            (Stage::Open, _) if is_prompt => return self.end_turn(error.as_ref().map_or(Ok(&reply), Err), tally),
            (_, Some(error)) => {
                self.fail(Failure::new(error.kind().unwrap_or(FailureKind::Startup), error.text()), tally);
                return FrameKind::TurnEnd;
            }
            (stage, None) if stage == Stage::Greeting || is_greeting => {
                (self.stage, self.version) = (Stage::Opening, short_id(reply.agent.at(&["version"])));
                self.heard = Some(Heard::Greeting(Capabilities::read(reply.protocol, reply.capabilities)));
                return FrameKind::Control;
            }
            (Stage::Opening, None) => self.open(&reply, tally),
            (_, None) => self.note_model(reply.settings),
        }
        self.heard = Some(Heard::Reply);
        FrameKind::Control
    }

    fn open(&mut self, reply: &Reply, tally: &mut Tally) {
        self.stage = Stage::Open;
        self.turns.model = short_id(reply.models.at(&["currentModelId"])).or(self.turns.model.take());
        self.note_model(reply.settings);
        if !self.is_live {
            self.turns.habits.restart();
            if reply.session_id.is_nullish() && tally.session_id.is_none() {
                self.turns.meter.resume(None);
            }
        }
        self.session_id = short_id(reply.session_id).or(self.session_id.take());
        tally.session_id.clone_from(&self.session_id);
    }

    fn note_model(&mut self, settings: Json) {
        if let Some((setting, model)) = model_setting(settings) {
            (self.model_setting, self.turns.model) = (Some(setting), Some(model));
        }
    }

    fn fail(&mut self, failure: Failure, tally: &mut Tally) {
        (self.heard, self.awaited) = (Some(Heard::Error(failure.message.clone())), None);
        tally.end_turn(Some(failure));
    }

    fn end_turn(&mut self, ending: Result<&Reply, &RpcError>, tally: &mut Tally) -> FrameKind {
        self.is_in_turn(tally);
        let failure = self.turns.end(ending, tally);
        tally.end_turn(failure);
        self.heard = Some(Heard::TurnEnd);
        FrameKind::TurnEnd
    }

    /// In a transcript, the first sign of a turn begins it.
    fn is_in_turn(&mut self, tally: &mut Tally) -> bool {
        if !self.is_live && !matches!(tally.turn, Turn::Running) {
            self.begin_turn(tally);
        }
        matches!(tally.turn, Turn::Running)
    }

    fn request(&mut self, id: Json, method: &str, params: Params, tally: &mut Tally) -> FrameKind {
        let Some(id) = id.raw().filter(|id| id.len() <= MAX_ID_BYTES) else { return FrameKind::Unknown };
        self.heard = Some(match &params.call {
            Some(call) if method == "session/request_permission" && self.stage == Stage::Open => {
                let (is_in_turn, turns) = (self.is_in_turn(tally), &mut self.turns);
                turns.before_call(call, tally);
                let known = if is_in_turn { turns.calls.asked_about(call, &*turns.habits, tally) } else { None };
                let known = known.map(|it| (it.name.as_str(), it.input.as_deref(), &it.details));
                Heard::Permission(Box::new(Asked::read(id, call, known, params.options, &*turns.habits)))
            }
            _ => Heard::OtherRequest(id.to_owned()),
        });
        FrameKind::Control
    }

    fn notification(&mut self, method: &str, params: Json, tally: &mut Tally) -> FrameKind {
        let Some(meaning) = self.turns.habits.notification(method, params, &mut self.turns.meter) else {
            return FrameKind::Unknown;
        };
        self.turns.meter.report(tally);
        let Meaning::BackgroundTurnEnded(failure) = meaning else {
            self.turns.act_on(meaning, tally);
            return FrameKind::Ordinary;
        };
        if matches!(tally.turn, Turn::Running) && self.awaited.is_none() {
            self.turns.settle(tally);
            tally.end_turn(failure);
            self.heard = Some(Heard::BackgroundTurnEnd);
            return FrameKind::TurnEnd;
        }
        FrameKind::Ordinary
    }

    fn update(&mut self, Params { session_id, update, .. }: Params, tally: &mut Tally) -> FrameKind {
        if self.session_id.is_none() && !self.is_live {
            self.session_id = short_id(session_id);
        }
        let Some((update, tag)) = update.and_then(|update| update.tag.text().map(|tag| (update, tag))) else {
            return FrameKind::Unknown;
        };
        if self.stage != Stage::Open {
            return FrameKind::Ordinary;
        }
        if self.session_id.as_ref().is_some_and(|own| session_id.is_string() && !session_id.is(own)) {
            return FrameKind::Unknown;
        }
        let is_work = matches!(&*tag, "agent_message_chunk" | "agent_thought_chunk" | "tool_call" | "plan")
            || tag == "tool_call_update" && self.turns.calls.is_new(&update);
        if is_work && !self.is_in_turn(tally) && self.turns.habits.begins_background_turn(&update) {
            self.begin_turn(tally);
        }
        let turns = &mut self.turns;
        turns.habits.notice(&update, &mut turns.meter);
        match &*tag {
            _ if is_work && !matches!(tally.turn, Turn::Running) => {
                if !std::mem::replace(&mut self.has_worked_unasked, true) {
                    tally.warn("the agent went on after its turn had ended, and what it said and did then is left out");
                }
            }
            // The last words of a turn of its own, which our prompt has cut short.
            "agent_message_chunk" if self.awaited.is_some() && turns.habits.begins_background_turn(&update) => {}
            "agent_message_chunk" => turns.chunk(&update, false, tally),
            "agent_thought_chunk" => turns.chunk(&update, true, tally),
            "tool_call" | "tool_call_update" => {
                turns.before_call(&update, tally);
                turns.calls.update(&update, &*turns.habits, tally);
            }
            "plan" => turn::plan(update.entries, tally),
            "notice" => update.title.text().iter().for_each(|title| tally.warn(title)),
            "config_option_update" => self.note_model(update.settings),
            tag if NO_NEWS.contains(&tag) => {}
            _ => return FrameKind::Unknown,
        }
        self.turns.meter.report(tally);
        FrameKind::Ordinary
    }

    fn miss_update(&mut self, params: Params, tally: &mut Tally) {
        let Some(update) = params.update.as_ref().filter(|_| self.stage == Stage::Open) else { return };
        let is_thought = update.tag.is("agent_thought_chunk");
        if !(is_thought || update.tag.is("agent_message_chunk")) {
            self.update(params, tally);
        } else if self.is_in_turn(tally) {
            self.turns.words.miss(words::Source { is_thought, ..words::Source::default() }, tally);
        }
    }
}
