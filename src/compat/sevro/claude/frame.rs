//! The fields of a line of Claude's output or of a session file, which share their `message`.

pub use crate::agent::claude::{Block, Message};
use crate::compat::sevro::records;
use crate::json::{Json, fields_of, shape};

shape! {
    pub struct Frame<'a> {
        kind = "type": Json<'a>,
        subtype: Json<'a>,
        session_id: Json<'a>,
        parent_tool_use_id: Json<'a>,
        message: Option<Message<'a>>,
        is_error: Json<'a>,
        result: Json<'a>,
        usage: Json<'a>,
        total_cost_usd: Json<'a>,
    }
}

/// Visits every line. One that is no JSON object has no fields.
pub fn for_each_frame(stream: &[u8], mut visit: impl FnMut(Frame)) {
    records::for_each(stream, |line| visit(fields_of(line)));
}

/// Visits a message's blocks, and says whether its content is an array of nothing but objects.
pub fn for_each_block<'a>(message: Option<&Message<'a>>, mut visit: impl FnMut(Block<'a>)) -> bool {
    let Some(Message { content, .. }) = message else { return false };
    let mut well_formed = content.is_array();
    content.for_each(|element| match element {
        Some(block) => visit(*block),
        None => well_formed = false,
    });
    well_formed
}

impl<'a> Block<'a> {
    pub fn is_call(&self) -> bool {
        self.kind.is("tool_use")
    }

    pub fn calls_skill(&self) -> bool {
        self.is_call() && self.name.is("Skill")
    }

    /// `Task` is the tool's older name.
    pub fn calls_agent(&self) -> bool {
        self.is_call() && (self.name.is("Agent") || self.name.is("Task"))
    }

    /// What a Skill call asks for: `skill` or `plugin:skill`.
    pub fn invocation(&self) -> Json<'a> {
        shape! {
            struct Input<'a> { skill: Json<'a> }
        }
        self.input.read::<Option<Input>>().unwrap_or_default().skill
    }

    /// The id of the call that this block answers.
    pub fn answered_call(&self) -> Option<String> {
        self.kind.is("tool_result").then(|| self.tool_use_id.string()).flatten()
    }

    pub fn is_failure(&self) -> bool {
        self.is_error.bool() == Some(true)
    }
}

/// An invocation without its plugin, unless that leaves nothing.
pub fn skill_of(invocation: &str) -> Option<&str> {
    invocation.rsplit(':').next().filter(|skill| !records::is_blank(skill))
}
