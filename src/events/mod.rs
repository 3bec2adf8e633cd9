//! The event schema, the tally and the verdict. Nothing here knows an agent, or does I/O.

mod event;
mod reader;
mod summary;
mod tally;
mod tool_calls;
mod verdict;

pub(crate) use event::event_schema;
pub use event::{Event, EventFilter, EventKind};
pub use reader::{DEFAULT_MAX_LINE_BYTES, Dialect, FrameKind, Reader, StreamReader};
pub use summary::{Failure, FailureKind, Outcome, StreamCounts, Summary, ToolCall, ToolStatus, Usage};
pub use tally::{MAX_NAME_BYTES, Progress, Tally, Turn, clip, content_text};
pub use verdict::{Circumstances, Ending};
