//! Claude's deltas, and the ids that tie them to their blocks.

use crate::events::{EventKind, FrameKind, Tally, short_id};
use crate::json::{Json, shape};

shape! {
    pub struct StreamEvent<'a> {
        kind = "type": Json<'a>,
        index: Json<'a>,
        delta: Option<Delta<'a>>,
        message: Option<Started<'a>>,
    }
    pub struct Delta<'a> { text: Json<'a>, thinking: Json<'a> }
    pub struct Started<'a> { id: Json<'a> }
}

#[derive(Debug, Default)]
pub struct Blocks {
    streamed_message: String,
    /// A whole block does not name its index. It comes just before the end of its deltas.
    open_index: Option<u64>,
    unstreamed: u64,
}

impl Blocks {
    pub fn read(&mut self, event: &StreamEvent, parent_id: Option<&str>, tally: &mut Tally) -> FrameKind {
        match &*event.kind.text().unwrap_or_default() {
            "content_block_delta" => {
                let id = || format!("{}:{}", self.streamed_message, event.index.count().unwrap_or_default());
                if let Some(delta) = &event.delta {
                    tally.words(EventKind::TextDelta, delta.text, parent_id, id);
                    tally.words(EventKind::ReasoningDelta, delta.thinking, parent_id, id);
                }
            }
            "message_start" => {
                self.streamed_message =
                    event.message.as_ref().and_then(|message| short_id(message.id)).unwrap_or_default();
                self.open_index = None;
            }
            "content_block_start" => self.open_index = event.index.count(),
            "content_block_stop" => self.open_index = None,
            "message_stop" => return FrameKind::Control,
            _ => {}
        }
        FrameKind::Ordinary
    }

    pub fn id_of_whole(&mut self, message_id: Json) -> String {
        if let Some(index) = self.open_index.filter(|_| message_id.is(&self.streamed_message)) {
            return format!("{}:{index}", self.streamed_message);
        }
        self.unstreamed += 1;
        format!("{}#{}", short_id(message_id).unwrap_or_default(), self.unstreamed)
    }
}
