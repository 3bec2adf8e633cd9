//! What `hostrun/pi` needs of a worker and its output.

pub mod backlog;
pub mod frames;
pub mod worker;
