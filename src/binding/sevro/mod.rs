//! What `lib/sevro` is made of.

mod observations;
mod process;
mod state;
mod summaries;

use super::promise::Failure;

/// Keeps work on files off the threads that supervise processes.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(Failure::internal)
}
