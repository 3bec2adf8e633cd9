//! The addon's own threads. Supervision does not share the host's, and so outlives a terminated worker.

use std::num::NonZero;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use nix::sys::signal::{SigSet, Signal};
use tokio::runtime::{Builder, Runtime};

use super::StartError;

/// At least two, since a start blocks its thread until the exec. The work is too light to need many.
const MIN_WORKERS: usize = 2;
const MAX_WORKERS: usize = 4;
const MAX_FILE_THREADS: usize = 16;

/// Started at first use. A start that fails, for want of descriptors or threads, is tried again by the next call.
pub fn runtime() -> Result<&'static Runtime, StartError> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    static STARTING: Mutex<()> = Mutex::new(());

    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let _only_starter = STARTING.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let started = build().map_err(StartError::system("start hostrun's threads"))?;
    Ok(RUNTIME.get_or_init(|| started))
}

fn build() -> std::io::Result<Runtime> {
    let workers = std::thread::available_parallelism().map_or(MIN_WORKERS, NonZero::get);
    // Tokio panics where it cannot make a thread. Asking first keeps that message off the host's stderr.
    let _ = std::thread::Builder::new().spawn(|| ())?.join();
    let build = || {
        Builder::new_multi_thread()
            .worker_threads(workers.clamp(MIN_WORKERS, MAX_WORKERS))
            .max_blocking_threads(MAX_FILE_THREADS)
            .thread_keep_alive(Duration::from_secs(2))
            .thread_name("hostrun")
            // A write to a closed pipe must be an error, whatever the host does about SIGPIPE.
            .on_thread_start(|| SigSet::from(Signal::SIGPIPE).thread_block().unwrap_or_default())
            .enable_io()
            .enable_time()
            .build()
    };
    std::panic::catch_unwind(build).unwrap_or_else(|_| Err(nix::errno::Errno::EAGAIN.into()))
}
