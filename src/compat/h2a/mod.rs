//! Claude's stream as h2a reads it: one answer, and a frame that is out of place or unknown ends the run.

use std::collections::{HashMap, HashSet};

use crate::json::{Json, List, parse, shape};
use crate::stream::lines::{Line, LineFramer, decode};
use crate::stream::text::trim;

shape! {
    struct Frame<'a> {
        kind = "type": Json<'a>,
        message: Option<Message<'a>>,
        error: Json<'a>,
        event: Json<'a>,
        subtype: Json<'a>,
        is_error: Json<'a>,
        num_turns: Json<'a>,
        usage: Json<'a>,
    }
    struct Message<'a> { model: Json<'a>, content: List<'a, Option<Block<'a>>> }
    struct Block<'a> {
        kind = "type": Json<'a>,
        text: Json<'a>,
        id: Json<'a>,
        name: Json<'a>,
        input: Json<'a>,
        partial_json: Json<'a>,
        tool_use_id: Json<'a>,
        is_error: Json<'a>,
    }
    struct Partial<'a> { kind = "type": Json<'a>, index: Json<'a>, content_block: Option<Block<'a>>, delta: Option<Block<'a>> }
    struct Tokens<'a> { input_tokens: Json<'a>, output_tokens: Json<'a> }
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Text(String),
    ToolUse(ToolUse),
    /// The CLI has taken a message of the history, so that the next cannot overtake it.
    Replayed,
    /// The stream broke a rule or a limit, or the CLI reported a failure. Nothing follows.
    Refused,
}

#[derive(Debug, PartialEq)]
pub struct ToolUse {
    pub id: String,
    pub name: String,
    pub input_json: String,
}

/// What a successful result frame said.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Answer {
    /// The model called a tool, and the CLI did not turn the call down itself.
    pub awaits_tools: bool,
    pub input_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
}

pub struct Rules {
    pub max_frame_bytes: usize,
    pub max_total_bytes: usize,
    /// The frame types that are let through unread.
    pub ignored_types: Vec<String>,
    /// How many earlier user messages are replayed. The CLI meets each with an empty result.
    pub replays: u32,
}

struct Refused;

pub struct StrictReader {
    framer: LineFramer,
    bytes_left: usize,
    refused: bool,
    turn: Turn,
}

impl StrictReader {
    pub fn new(rules: Rules) -> Self {
        Self {
            framer: LineFramer::new(rules.max_frame_bytes),
            bytes_left: rules.max_total_bytes,
            refused: false,
            turn: Turn { ignored_types: rules.ignored_types, replays_left: rules.replays, ..Turn::default() },
        }
    }

    pub fn push(&mut self, chunk: &[u8]) -> Vec<Step> {
        self.advance(|reader| {
            let (mut allowed, excess) = chunk.split_at(chunk.len().min(reader.bytes_left));
            reader.bytes_left -= allowed.len();
            while let Some(line) = reader.framer.next_line(&mut allowed) {
                match line {
                    Line::Whole(line) => reader.turn.read(line)?,
                    Line::Oversized => return Err(Refused),
                }
            }
            require(excess.is_empty())
        })
    }

    /// Ends the stream, whose last line needs no line feed.
    pub fn finish(&mut self) -> Vec<Step> {
        self.advance(|reader| reader.framer.finish().map_or(Ok(()), |line| reader.turn.read(line)))
    }

    pub fn answer(&self) -> Option<Answer> {
        self.turn.answer.filter(|_| !self.refused)
    }

    fn advance(&mut self, read: impl FnOnce(&mut Self) -> Result<(), Refused>) -> Vec<Step> {
        if !self.refused && read(self).is_err() {
            self.refused = true;
            self.turn.steps.push(Step::Refused);
        }
        std::mem::take(&mut self.turn.steps)
    }
}

#[derive(Default)]
struct Turn {
    ignored_types: Vec<String>,
    replays_left: u32,
    /// Tool calls that arrive in pieces, by the index of their block.
    partial_calls: HashMap<u64, ToolUse>,
    open_calls: HashSet<String>,
    answer: Option<Answer>,
    steps: Vec<Step>,
}

impl Turn {
    fn read(&mut self, line: &[u8]) -> Result<(), Refused> {
        let line = decode(line);
        let line = trim(&line);
        if line.is_empty() {
            return Ok(());
        }
        require(self.answer.is_none())?;
        let frame = parse::<Option<Frame>>(line).ok().flatten().ok_or(Refused)?;
        let kind = frame.kind.text().ok_or(Refused)?;
        if self.ignored_types.iter().any(|ignored| *ignored == kind) {
            if kind == "user" {
                self.close_calls(&frame);
            }
            return Ok(());
        }
        match &*kind {
            "result" => self.read_result(&frame),
            // An answer to a question of the history is not the one that was asked for.
            _ if self.replays_left > 0 => Err(Refused),
            "assistant" => self.read_assistant(&frame),
            "stream_event" => self.read_partial(frame.event),
            _ => Err(Refused),
        }
    }

    fn read_assistant(&mut self, frame: &Frame) -> Result<(), Refused> {
        let message = frame.message.as_ref().filter(|message| message.content.is_array()).ok_or(Refused)?;
        // The CLI puts an API's error into the model's mouth. The result frame says whether it recovered.
        if !frame.error.is_nullish() || message.model.is("<synthetic>") {
            return Ok(());
        }
        let mut valid = true;
        message
            .content
            .for_each(|block| valid = valid && block.as_ref().is_some_and(|block| self.read_block(block).is_ok()));
        require(valid)
    }

    fn read_block(&mut self, block: &Block) -> Result<(), Refused> {
        match block.kind.text().as_deref() {
            Some("text") => self.say(block.text.string().ok_or(Refused)?),
            Some("tool_use") => {
                let input = block.input.raw().filter(|_| !block.input.is_nullish()).unwrap_or("{}");
                self.call(tool_use(block, input).ok_or(Refused)?);
            }
            Some("thinking" | "redacted_thinking") => {}
            _ => return Err(Refused),
        }
        Ok(())
    }

    /// Partial events are hints: one that is not understood is passed over.
    fn read_partial(&mut self, event: Json) -> Result<(), Refused> {
        require(event.is_object() || event.is_array())?;
        let partial = event.read::<Option<Partial>>().unwrap_or_default();
        let (block, delta) = (partial.content_block.unwrap_or_default(), partial.delta.unwrap_or_default());
        match (partial.kind.text().as_deref(), partial.index.count()) {
            (Some("content_block_delta"), _) if delta.kind.is("text_delta") => {
                self.say(delta.text.string().unwrap_or_default());
            }
            (Some("content_block_start"), Some(index)) if block.kind.is("tool_use") => {
                self.partial_calls.extend(tool_use(&block, "").map(|call| (index, call)));
            }
            (Some("content_block_delta"), Some(index)) if delta.kind.is("input_json_delta") => {
                if let Some(call) = self.partial_calls.get_mut(&index) {
                    call.input_json += &delta.partial_json.text().unwrap_or_default();
                }
            }
            (Some("content_block_stop"), Some(index)) => {
                // Without pieces, the assistant frame brings the whole call.
                if let Some(call) = self.partial_calls.remove(&index).filter(|call| !call.input_json.is_empty()) {
                    require(parse::<Json>(&call.input_json).is_ok())?;
                    self.call(call);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn read_result(&mut self, frame: &Frame) -> Result<(), Refused> {
        require(frame.subtype.is("success") && frame.is_error.bool() != Some(true))?;
        if self.replays_left > 0 {
            require(frame.num_turns.count() == Some(0))?;
            self.replays_left -= 1;
            self.steps.push(Step::Replayed);
            return Ok(());
        }
        let tokens = frame.usage.read::<Option<Tokens>>().unwrap_or_default();
        let (input_tokens, output_tokens) = (tokens.input_tokens.number(), tokens.output_tokens.number());
        require(frame.usage.is_absent() || input_tokens.or(output_tokens).is_some())?;
        self.answer = Some(Answer { awaits_tools: !self.open_calls.is_empty(), input_tokens, output_tokens });
        Ok(())
    }

    /// The CLI has no tools here. It tells the model so, and the model goes on to an ordinary answer.
    fn close_calls(&mut self, frame: &Frame) {
        let Some(message) = &frame.message else { return };
        message.content.for_each(|block| {
            let failed = block.as_ref().filter(|block| block.is_error.bool() == Some(true));
            if let Some(id) = failed.and_then(|block| block.tool_use_id.text()) {
                self.open_calls.remove(&*id);
            }
        });
    }

    fn say(&mut self, text: String) {
        if !text.is_empty() {
            self.steps.push(Step::Text(text));
        }
    }

    fn call(&mut self, call: ToolUse) {
        self.open_calls.insert(call.id.clone());
        self.steps.push(Step::ToolUse(call));
    }
}

fn tool_use(block: &Block, input_json: &str) -> Option<ToolUse> {
    Some(ToolUse { id: block.id.string()?, name: block.name.string()?, input_json: input_json.into() })
}

fn require(holds: bool) -> Result<(), Refused> {
    if holds { Ok(()) } else { Err(Refused) }
}
