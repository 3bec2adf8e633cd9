//! Claude Code's `stream-json` frames.

mod result;
mod system;
mod tasks;

use std::collections::HashSet;

use crate::agent::adapter::SavedForm;
use crate::events::{Circumstances, Dialect, FrameKind};
use crate::events::{FailureKind, ToolStatus};
use crate::events::{MAX_NAME_BYTES, Tally, clip, content_text};
use crate::json::{Json, List, parse, shape};
use tasks::Tasks;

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
    }
    struct Message<'a> { content: List<'a, Option<Block<'a>>> }
    struct Block<'a> {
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
    struct ResultMeta<'a> { id: Json<'a>, non_execution_kind: Json<'a>, call_ended: Json<'a> }
    struct RateLimit<'a> { status: Json<'a> }
}

#[derive(Debug, Default)]
pub struct Frames {
    tasks: Tasks,
    /// The cause of the turn's API error, which its result does not repeat when there was no HTTP status.
    api_error: Option<FailureKind>,
}

impl Dialect for Frames {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<FrameKind> {
        let frame = parse::<Option<Frame>>(line).ok()??;
        match &*frame.kind.text()? {
            "assistant" => self.read_assistant(&frame, tally),
            "user" => read_user(&frame, tally),
            "system" => {
                return Some(system::read(&frame.subtype.text().unwrap_or_default(), line, &mut self.tasks, tally));
            }
            "result" => {
                result::read(line, self.api_error.take(), tally);
                if self.tasks.in_background() == 0 {
                    tally.tool_calls.abandon_open();
                }
                return Some(FrameKind::TurnEnd);
            }
            "rate_limit_event" => {
                if frame.rate_limit_info.read::<Option<RateLimit>>().is_some_and(|limit| limit.status.is("rejected")) {
                    tally.warn("the plan's rate limit was reached");
                }
            }
            "control_request" | "control_response" | "control_cancel_request" | "command_lifecycle" => {
                return Some(FrameKind::Control);
            }
            "stream_event" | "tool_progress" | "conversation_reset" | "keep_alive" => {}
            _ => return Some(FrameKind::Unknown),
        }
        if tally.session_id.is_none() {
            tally.session_id = frame.session_id.text().map(|id| clip(&id, MAX_NAME_BYTES).to_owned());
        }
        Some(FrameKind::Ordinary)
    }

    fn background_tasks(&self) -> usize {
        self.tasks.in_background()
    }

    fn turn_may_follow(&self) -> bool {
        self.tasks.turn_may_follow()
    }

    fn conclude(&self, tally: &mut Tally, _: &Circumstances) {
        self.tasks.mark_unfinished(tally);
    }
}

impl Frames {
    fn read_assistant(&mut self, frame: &Frame, tally: &mut Tally) {
        let parent = frame.parent_tool_use_id;
        let from_main_agent = !parent.is_string();
        if from_main_agent {
            tally.begin_turn();
            self.api_error = frame.error.text().map(|error| match &*error {
                "authentication_failed" => FailureKind::Auth,
                "rate_limit" => FailureKind::RateLimit,
                _ => FailureKind::Api,
            });
        }
        for_each_block(frame, |kind, block| match kind {
            // The CLI words an API error as if the model had said it.
            "text" if frame.error.is_string() => tally.warn(&block.text.text().unwrap_or_default()),
            "text" => {
                tally.text(block.text, parent);
                if from_main_agent {
                    tally.propose_answer(block.text);
                }
            }
            "thinking" => tally.reasoning(block.thinking, parent),
            "tool_use" => {
                let (id, name) = (block.id.text().unwrap_or_default(), block.name.text().unwrap_or_default());
                if id.is_empty() || !tally.tool_calls.is_open(&id) {
                    tally.tool_call(&id, &name, parent, || block.input.to_raw());
                }
            }
            _ => {}
        });
    }
}

fn read_user(frame: &Frame, tally: &mut Tally) {
    let mut refused = None;
    for_each_block(frame, |kind, block| match kind {
        "tool_result" => {
            let id = block.tool_use_id.text().unwrap_or_default();
            let status = if block.is_error.bool() != Some(true) {
                ToolStatus::Completed
            } else if refused.get_or_insert_with(|| refused_calls(frame.tool_result_meta)).contains(&*id) {
                ToolStatus::Denied
            } else {
                ToolStatus::Failed
            };
            tally.tool_result(&id, status, || content_text(block.content));
        }
        "text" if frame.synthetic.bool() == Some(true) && continues_main_message(frame, block) => {
            tally.warn("a message hit the output token limit and went on in the next; finalMessage is one part");
        }
        _ => {}
    });
}

fn continues_main_message(frame: &Frame, block: &Block) -> bool {
    !frame.parent_tool_use_id.is_string() && block.text.raw().is_some_and(|raw| raw.starts_with("\"Output token limit"))
}

/// The calls that were never run. One that an interrupt stopped half way is also labelled as rejected.
fn refused_calls(meta: Json) -> HashSet<String> {
    let mut ids = HashSet::new();
    meta.for_each_element(|entry| {
        let entry = entry.read::<Option<ResultMeta>>().unwrap_or_default();
        if entry.non_execution_kind.is_string() && !entry.call_ended.is("stopped_during_run") {
            ids.extend(entry.id.string());
        }
    });
    ids
}

fn for_each_block(frame: &Frame, mut visit: impl FnMut(&str, &Block)) {
    let Some(message) = &frame.message else { return };
    message.content.for_each(|block| {
        if let Some(block) = block
            && let Some(kind) = block.kind.text()
        {
            visit(&kind, block);
        }
    });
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
        _ if !marks.parent_uuid.is_absent() => Some(SavedForm::Other("a Claude Code session file")),
        "system" | "result" if marks.subtype.is_string() || marks.is_error.bool().is_some() => Some(SavedForm::Output),
        "assistant" | "user" if marks.message.is_object() => Some(SavedForm::Output),
        _ => None,
    }
}
