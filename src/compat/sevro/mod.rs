//! sevro's hosts: their sandbox policy, and what an evaluation may conclude from an agent's output and files.
//!
//! The agents' own readers forgive what they can. These do the opposite: whatever is damaged, ambiguous or over a
//! limit makes an observation `partial`, so that a grader never takes a gap for a fact. The formats are sevro's.

pub mod claude;
pub mod codex;
mod fingerprint;
pub mod isolation;
mod names;
mod observation;
mod records;

pub use fingerprint::fingerprint;
pub use observation::{Completeness, Observation};

/// The limit for an event stream, and for a session file.
const MAX_STREAM_BYTES: usize = 8 * 1024 * 1024;
/// The limit for each list of calls in an observation.
const MAX_CALLS: usize = 128;
