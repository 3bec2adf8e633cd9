//! The addon's own threads. Supervision does not share the host's, and so outlives a terminated worker.

use std::io;
use std::num::NonZero;
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

use super::{errno, ignore_broken_pipes};

/// At least two, since a start blocks its thread until the exec. The work is too light to need many.
const MIN_WORKERS: usize = 2;
const MAX_WORKERS: usize = 4;
const MAX_FILE_THREADS: usize = 16;

/// Started at first use. A start that fails, for want of descriptors or threads, is tried again by the next call.
pub fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    static STARTING: Mutex<()> = Mutex::new(());

    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let _only_starter = STARTING.lock();
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let started = build()?;
    Ok(RUNTIME.get_or_init(|| started))
}

fn build() -> io::Result<Runtime> {
    let workers = std::thread::available_parallelism().map_or(MIN_WORKERS, NonZero::get);
    // Tokio panics where it cannot make a thread. Asking first keeps that message off the host's stderr.
    let _ = std::thread::Builder::new().spawn(|| ())?.join();
    let build = || {
        Builder::new_multi_thread()
            .worker_threads(workers.clamp(MIN_WORKERS, MAX_WORKERS))
            .max_blocking_threads(MAX_FILE_THREADS)
            .thread_keep_alive(Duration::from_secs(2))
            .thread_name("hostrun")
            .on_thread_start(ignore_broken_pipes)
            .enable_io()
            .enable_time()
            .build()
    };
    std::panic::catch_unwind(build).unwrap_or_else(|_| Err(io::Error::from_raw_os_error(errno::EAGAIN)))
}
