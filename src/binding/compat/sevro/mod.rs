//! What `lib/compat/sevro` is made of.

pub mod observations;
pub mod process;
pub mod state;
pub mod summaries;

use crate::binding::promise::Failure;

/// Keeps work on files off the threads that supervise processes.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(Failure::internal)
}
