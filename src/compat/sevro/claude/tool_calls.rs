//! The Skill and Agent calls in a stream. A subagent's prompt is given only as digests.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::frame::{Block, Frame, for_each_block, for_each_frame, skill_of};
use crate::compat::sevro::names::{LABEL, LONG_LABEL};
use crate::compat::sevro::{Completeness, MAX_CALLS, Observation};
use crate::json::{Json, shape};

const MAX_PROMPT_BYTES: usize = 1024 * 1024;

#[derive(Default)]
pub struct ToolCalls {
    calls: Vec<Call>,
    /// Calls of any tool so far.
    ordinal: usize,
    failed_ids: HashSet<String>,
    truncated: bool,
    has_gap: bool,
}

#[derive(Serialize)]
struct Call {
    ordinal: usize,
    actor: &'static str,
    #[serde(flatten)]
    tool: Tool,
}

#[derive(Serialize)]
#[serde(tag = "name", rename_all_fields = "camelCase")]
enum Tool {
    Skill {
        #[serde(skip)]
        id: Option<String>,
        skill: String,
        invocation: String,
    },
    Agent {
        tool_use_id: Option<String>,
        subagent_type: Option<String>,
        run_in_background: Option<bool>,
        model: Option<String>,
        prompt_sha256: Option<String>,
        prompt_first_line_sha256: Option<String>,
    },
}

impl ToolCalls {
    pub fn read(stream: &[u8], run_is_complete: bool) -> Self {
        let mut calls = Self { has_gap: !run_is_complete, ..Self::default() };
        for_each_frame(stream, |frame| match frame.kind.text().as_deref() {
            Some("assistant") => calls.read_reply(&frame),
            Some("user") => {
                for_each_block(frame.message.as_ref(), |block| {
                    calls.failed_ids.extend(block.answered_call().filter(|_| block.is_failure()));
                });
            }
            _ => {}
        });
        calls
    }

    /// A Skill call that the CLI refused is listed, as the call was made, but is no proof that the skill was used.
    pub fn is_complete(&self) -> bool {
        !self.has_gap && !self.truncated && self.skills().all(|(_, loaded)| loaded)
    }

    pub fn loaded_skills(&self) -> impl Iterator<Item = &str> {
        self.skills().filter_map(|(skill, loaded)| loaded.then_some(skill))
    }

    pub fn observation(&self) -> Observation {
        Observation {
            id: "sevro.claude.tool-calls",
            completeness: Completeness::of(self.is_complete()),
            data: json!({ "method": "stream_tool_calls", "calls": self.calls, "truncated": self.truncated }),
        }
    }

    fn skills(&self) -> impl Iterator<Item = (&str, bool)> {
        self.calls.iter().filter_map(|call| match &call.tool {
            Tool::Skill { id, skill, .. } => {
                Some((&**skill, id.as_ref().is_none_or(|id| !self.failed_ids.contains(id))))
            }
            Tool::Agent { .. } => None,
        })
    }

    fn read_reply(&mut self, frame: &Frame) {
        let nested = LABEL.read(frame.parent_tool_use_id).is_some();
        self.has_gap |= !nested && !frame.parent_tool_use_id.is_nullish();
        for_each_block(frame.message.as_ref(), |block| {
            self.ordinal += usize::from(block.is_call());
            if !block.calls_skill() && !block.calls_agent() {
                return;
            }
            if self.calls.len() == MAX_CALLS {
                self.truncated = true;
                return;
            }
            let tool = if block.calls_skill() { skill(&block) } else { Some(self.agent(&block)) };
            self.has_gap |= tool.is_none();
            let actor = if nested { "nested" } else { "parent" };
            self.calls.extend(tool.map(|tool| Call { ordinal: self.ordinal, actor, tool }));
        });
    }

    fn agent(&mut self, block: &Block) -> Tool {
        shape! {
            struct Input<'a> {
                subagent_type: Json<'a>,
                camel_case_type = "subagentType": Json<'a>,
                run_in_background: Json<'a>,
                model: Json<'a>,
                prompt: Json<'a>,
            }
        }
        let input = block.input.read::<Option<Input>>().unwrap_or_default();
        let tool_use_id = LABEL.read(block.id);
        let subagent_type =
            LONG_LABEL.read(if input.subagent_type.is_nullish() { input.camel_case_type } else { input.subagent_type });
        let run_in_background = input.run_in_background.bool();
        let model = LABEL.read(input.model);
        let prompt = input.prompt.text().filter(|prompt| (1..=MAX_PROMPT_BYTES).contains(&prompt.len()));

        self.has_gap |= tool_use_id.is_none()
            || subagent_type.is_none()
            || run_in_background.is_none()
            || prompt.is_none()
            || (model.is_none() && !input.model.is_absent());
        let digest = |text: &str| format!("{:x}", Sha256::digest(text));
        Tool::Agent {
            tool_use_id,
            subagent_type,
            run_in_background,
            model,
            prompt_sha256: prompt.as_deref().map(digest),
            prompt_first_line_sha256: prompt.as_deref().and_then(|prompt| prompt.lines().next()).map(digest),
        }
    }
}

fn skill(block: &Block) -> Option<Tool> {
    let invocation = LONG_LABEL.read(block.invocation())?;
    Some(Tool::Skill { id: block.id.string(), skill: skill_of(&invocation)?.to_owned(), invocation })
}
