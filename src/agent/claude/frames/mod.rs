//! Claude Code's `stream-json` frames.

mod blocks;
mod calls;
pub mod log;
mod plan;
mod result;
mod system;
mod tasks;

use super::{actions, functions};
use crate::agent::adapter::SavedForm;
use crate::events::{Call, CallKind, EventKind, FailureKind, ToolStatus, short_id};
use crate::events::{Circumstances, Dialect, Ending, Failure, FrameKind, Turn};
use crate::events::{MAX_NAME_BYTES, Tally, clip, content_text};
use crate::json::{Json, List, fields_of, parse, shape};
use blocks::{Blocks, StreamEvent};
use calls::{CallOutcome, HookCallback};
use plan::Plan;
use result::Omens;
pub use result::usage_of_session;
use tasks::Tasks;

/// Of the interrupt that comes before a run is stopped. Its reply tells a saved transcript that the run was cut short.
pub const STOP_ID: &str = "hostrun-stops-this-run";

/// Of a successful reply to the handshake, or to a request whose id begins with `private-`.
const PRIVATE_PREFIXES: [&str; 2] = [
    r#"{"type":"control_response","response":{"subtype":"success","request_id":"initialize""#,
    r#"{"type":"control_response","response":{"subtype":"success","request_id":"private-"#,
];

shape! {
    /// The fields of the frequent frames. The rare ones are read again, with shapes of their own.
    struct Frame<'a> {
        kind = "type": Json<'a>,
        subtype: Json<'a>,
        message: Option<Message<'a>>,
        parent_tool_use_id: Json<'a>,
        session_id: Json<'a>,
        error: Json<'a>,
        tool_result_meta: Json<'a>,
        rate_limit_info: Json<'a>,
        synthetic = "isSynthetic": Json<'a>,
        local_command_outcome: Json<'a>,
        event: Option<StreamEvent<'a>>,
        tool_use_result: Option<CallOutcome<'a>>,
        request: Option<HookCallback<'a>>,
    }
    pub struct Message<'a> { id: Json<'a>, model: Json<'a>, content: List<'a, Option<Block<'a>>>, stop_reason: Json<'a>, usage: Json<'a> }
    #[derive(Clone, Copy)]
    pub struct Block<'a> {
        kind = "type": Json<'a>,
        text: Json<'a>,
        thinking: Json<'a>,
        id: Json<'a>,
        name: Json<'a>,
        input: Json<'a>,
        tool_use_id: Json<'a>,
        content: Json<'a>,
        is_error: Json<'a>,
    }
    struct RateLimit<'a> { status: Json<'a>, overage = "isUsingOverage": Json<'a> }
}

#[derive(Debug, Default)]
pub struct Frames {
    tasks: Tasks,
    omens: Omens,
    blocks: Blocks,
    pub plan: Plan,
    /// The CLI has the caller's functions, which are reported under the caller's names.
    has_functions: bool,
    /// A line was skipped, so a tool's result may come without its call.
    may_have_lost_call: bool,
}

impl Dialect for Frames {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<FrameKind> {
        let frame = parse::<Option<Frame>>(line).ok()??;
        match &*frame.kind.text()? {
            "assistant" => {
                self.read_assistant(&frame, short_id(frame.parent_tool_use_id).as_deref(), tally);
                // A subagent has no `message_stop` to tell that it has spent something.
                if frame.parent_tool_use_id.is_string() {
                    return Some(FrameKind::Control);
                }
            }
            "user" => self.read_user(&frame, line, tally),
            "stream_event" => {
                let (event, parent_id) = (frame.event.unwrap_or_default(), short_id(frame.parent_tool_use_id));
                return Some(self.blocks.read(&event, parent_id.as_deref(), tally));
            }
            "system" => {
                return Some(system::read(&frame.subtype.text().unwrap_or_default(), line, self, tally));
            }
            "result" => {
                result::read(line, std::mem::take(&mut self.omens), tally);
                if self.tasks.in_background() == 0 {
                    tally.tool_calls.abandon_open();
                }
                return Some(FrameKind::TurnEnd);
            }
            "rate_limit_event" => {
                if frame
                    .rate_limit_info
                    .read::<Option<RateLimit>>()
                    .is_some_and(|limit| limit.status.is("rejected") && limit.overage.bool() != Some(true))
                {
                    tally.warn("the plan's rate limit was reached");
                }
            }
            "control_request" | "control_response" | "control_cancel_request" | "command_lifecycle" => {
                frame.request.iter().for_each(|request| calls::read_hook(request, tally));
                self.omens.stopped |= frame.kind.is("control_response") && line.contains(STOP_ID);
                return Some(FrameKind::Control);
            }
            "tool_progress" | "conversation_reset" | "keep_alive" => {}
            _ => return Some(FrameKind::Unknown),
        }
        if tally.session_id.is_none() {
            tally.session_id = frame.session_id.text().map(|id| clip(&id, MAX_NAME_BYTES).to_owned());
        }
        Some(FrameKind::Ordinary)
    }

    fn private_prefixes(&self) -> &'static [&'static str] {
        &PRIVATE_PREFIXES
    }

    fn background_tasks(&self) -> usize {
        self.tasks.in_background()
    }

    fn turn_may_follow(&self) -> bool {
        self.tasks.turn_may_follow()
    }

    fn read_start(&mut self, start: &str, tally: &mut Tally) {
        let frame: Frame = fields_of(start);
        let parent_id = short_id(frame.parent_tool_use_id);
        let mut is_understood = frame.kind.is_string() && !frame.kind.is("user") && !frame.kind.is("assistant");
        for_each_block(&frame, |block| {
            if let Some(id) = block.tool_use_id.text() {
                tally.tool_calls.close(&id, ToolStatus::Unfinished);
            } else if let Some((id, name)) = block.id.text().zip(block.name.text()) {
                tally.unread_tool_call(self.call(&id, &name, parent_id.as_deref()));
            } else if !block.kind.is("text") && !block.kind.is("thinking") {
                return;
            }
            is_understood = true;
        });
        if !is_understood {
            // A call whose result was lost would excuse the CLI's silence for ever.
            tally.tool_calls.abandon_open();
            self.may_have_lost_call |= !frame.kind.is("user");
        }
    }

    fn conclude(&self, tally: &mut Tally, circumstances: &Circumstances) {
        let unseen_end = matches!(circumstances.ending, Ending::Unknown);
        if unseen_end && matches!(tally.turn, Turn::Ended(None)) && self.tasks.call_for_a_turn() {
            let message = "the transcript ends after an interim result, before the turn about a background task";
            tally.end_turn(Some(Failure::new(FailureKind::NoResult, message)));
        }
        let is_cut = matches!(circumstances.ending, Ending::Cut(_));
        if matches!(tally.turn, Turn::Running) && (is_cut || tally.usage.is_some())
            || is_cut && self.tasks.in_background() > 0
        {
            tally.warn("usage leaves out the work that was unfinished at the end");
        }
        self.tasks.mark_unfinished(tally);
    }
}

impl Frames {
    fn read_assistant(&mut self, frame: &Frame, parent: Option<&str>, tally: &mut Tally) {
        let from_main_agent = parent.is_none();
        if from_main_agent {
            tally.begin_turn();
            self.omens.api_error = frame.error.text().map(|error| result::kind_of_api_error(&error));
            self.omens.command_failed = frame.local_command_outcome.is_object();
        }
        let Some(message) = &frame.message else { return };
        let model = message.model.text().unwrap_or_default();
        let is_synthetic = model == "<synthetic>";
        if !is_synthetic {
            tally.note_model(&model);
        }
        for_each_block(frame, |block| match &*block.kind.text().unwrap_or_default() {
            // The CLI words an API error as if the model had said it.
            "text" if frame.error.is_string() => tally.warn(&block.text.text().unwrap_or_default()),
            // An older one marks it in no other way.
            "text" if is_synthetic && block.text.raw().is_some_and(|text| text.starts_with("\"API Error")) => {
                self.omens.api_error = self.omens.api_error.or(from_main_agent.then_some(FailureKind::Api));
                tally.warn(&block.text.text().unwrap_or_default());
            }
            "text" => {
                tally.words(EventKind::Text, block.text, parent, || self.blocks.id_of_whole(message.id));
                if from_main_agent {
                    tally.propose_answer(block.text);
                }
            }
            "thinking" => {
                tally.words(EventKind::Reasoning, block.thinking, parent, || self.blocks.id_of_whole(message.id));
            }
            "tool_use" => {
                let (id, name) = (block.id.text().unwrap_or_default(), block.name.text().unwrap_or_default());
                if id.is_empty() || !tally.tool_calls.is_open(&id) {
                    self.plan.call(&id, &name, block.input);
                    let details = || actions::details(&name, block.input);
                    tally.tool_call(self.call(&id, &name, parent), details, || block.input.to_raw());
                }
            }
            _ => {}
        });
    }

    fn read_user(&mut self, frame: &Frame, line: &str, tally: &mut Tally) {
        let mut refused = None;
        for_each_block(frame, |block| match &*block.kind.text().unwrap_or_default() {
            "tool_result" => {
                let id = block.tool_use_id.text().unwrap_or_default();
                if self.may_have_lost_call && !tally.tool_calls.is_known(&id) {
                    let parent_id = short_id(frame.parent_tool_use_id);
                    tally.unread_tool_call(Call {
                        id: &id,
                        name: "unknown",
                        parent_id: parent_id.as_deref(),
                        kind: CallKind::Other,
                    });
                }
                let status = if block.is_error.bool() != Some(true) {
                    ToolStatus::Completed
                } else if refused.get_or_insert_with(|| calls::refused(frame.tool_result_meta)).contains(&*id) {
                    ToolStatus::Denied
                } else {
                    ToolStatus::Failed
                };
                let end = calls::end(&id, status, block.content, frame.tool_use_result.as_ref(), tally);
                tally.tool_result(&id, end, || content_text(block.content));
                self.plan.result(&id, line, tally);
            }
            "text" if frame.synthetic.bool() == Some(true) && continues_main_message(frame, block) => {
                warn_of_continuation(tally);
            }
            _ => {}
        });
    }

    fn call<'a>(&self, id: &'a str, tool: &'a str, parent_id: Option<&'a str>) -> Call<'a> {
        let name = tool.strip_prefix(functions::PREFIX).filter(|_| self.has_functions).unwrap_or(tool);
        Call { id, name, parent_id, kind: actions::kind_of(tool) }
    }
}

fn warn_of_continuation(tally: &mut Tally) {
    tally.warn("a message hit the output token limit and went on in the next; finalMessage is one part");
}

fn continues_main_message(frame: &Frame, block: &Block) -> bool {
    !frame.parent_tool_use_id.is_string() && block.text.raw().is_some_and(|raw| raw.starts_with("\"Output token limit"))
}

fn for_each_block(frame: &Frame, mut visit: impl FnMut(&Block)) {
    if let Some(message) = &frame.message {
        message.content.for_each(|block| block.iter().for_each(&mut visit));
    }
}

/// Other logs have a `type` of `user` or `result` too, so a frame needs a second mark to tell.
pub fn recognize(line: &str) -> Option<SavedForm> {
    shape! {
        struct Marks<'a> {
            kind = "type": Json<'a>,
            subtype: Json<'a>,
            is_error: Json<'a>,
            message: Json<'a>,
            parent_uuid = "parentUuid": Json<'a>,
        }
    }
    let marks = parse::<Option<Marks>>(line).ok()??;
    match &*marks.kind.text()? {
        _ if !marks.parent_uuid.is_absent() => None,
        "system" | "result" if marks.subtype.is_string() || marks.is_error.bool().is_some() => Some(SavedForm::Output),
        "assistant" | "user" if marks.message.is_object() => Some(SavedForm::Output),
        _ => None,
    }
}
