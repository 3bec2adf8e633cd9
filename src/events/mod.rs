//! The event schema, the tally and the verdict. Nothing here knows an agent, or does I/O.

mod call;
mod event;
mod moment;
mod reader;
mod spending;
mod subagents;
mod summary;
mod tally;
mod tool_calls;
mod verdict;

pub use call::{CallDetails, CallEnd, CallKind};
pub(crate) use event::event_schema;
pub use event::{Event, EventFilter, EventKind, PlanStep, StepStatus};
pub use moment::{Moment, Request};
pub use reader::{DEFAULT_MAX_LINE_BYTES, Dialect, FrameKind, Reader, StreamReader};
pub use spending::{MAIN_AGENT, MAX_SUBAGENTS};
pub use summary::{Failure, FailureKind, Outcome, StreamCounts, Summary, ToolCall, ToolStatus, Usage};
pub use tally::{Call, MAX_NAME_BYTES, Progress, Tally, Turn, UNREADABLE_TOKENS, clip, content_text, short_id};
pub use verdict::{Circumstances, Ending};
