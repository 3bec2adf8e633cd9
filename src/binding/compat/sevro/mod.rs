//! What `lib/compat/sevro` is made of.

pub mod observations;
pub mod process;
pub mod state;
pub mod summaries;
