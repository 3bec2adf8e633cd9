//! pi's worker, and the output that it gathers.

pub mod backlog;
mod pipes;
pub mod records;
mod shared_backlog;
mod worker;

pub use shared_backlog::SharedBacklog;
pub use worker::{Arrival, Worker};
