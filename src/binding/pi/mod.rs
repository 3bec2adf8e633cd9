//! What `hostrun/pi` needs of a worker and its output.

pub mod outbox;
pub mod worker;
