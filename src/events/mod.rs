//! Claude and Codex frames become events and summaries here. Nothing in this folder does I/O.

mod claude;
mod codex;
mod documents;
mod event;
pub mod h2a;
pub mod json;
mod json_value;
mod reader;
pub mod records;
mod saved;
mod summary;
mod tally;
mod tool_calls;
mod verdict;

pub(crate) use event::event_schema;
pub use event::{Event, EventFilter, EventKind};
pub use reader::{DEFAULT_MAX_LINE_BYTES, FrameKind, Reader, StreamReader};
pub use saved::{NotATranscript, SavedTranscript};
pub use summary::{Agent, Failure, FailureKind, Outcome, StreamCounts, Summary, ToolCall, ToolStatus, Usage};
pub use tally::Progress;
pub use verdict::{Circumstances, Ending};

#[cfg(test)]
mod tests;
