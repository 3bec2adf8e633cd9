//! The addon's own threads. Supervision does not share the host's, and so outlives a terminated worker.

use std::io;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Semaphore, oneshot};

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

/// Keeps slow work off the threads that supervise processes. At the limit on processes it fails with `EAGAIN`, where
/// tokio's own pool would panic or wait for ever.
pub async fn on_own_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    static THREADS: Semaphore = Semaphore::const_new(MAX_FILE_THREADS);

    let permit = THREADS.acquire().await.map_err(io::Error::other)?;
    on_new_thread(move || {
        let _held = permit;
        work()
    })
    .await
}

/// As `on_own_thread`, but it waits behind no other work, and is done on this thread if no other can be had.
pub async fn clean_up<T: Default + Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let work = Arc::new(Mutex::new(Some(work)));
    let once = move || work.lock().take().map(|work| work()).unwrap_or_default();
    on_new_thread(once.clone()).await.unwrap_or_else(|_| once())
}

/// As `on_own_thread`, for work that may hang. It shares no limit, so the caller has to keep one.
pub async fn on_new_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    let (done, outcome) = oneshot::channel();
    let runtime = runtime()?;
    std::thread::Builder::new().name("hostrun".to_owned()).spawn(move || {
        let _within = runtime.enter();
        let _ = done.send(catch_unwind(AssertUnwindSafe(work)));
    })?;
    Ok(outcome.await.map_err(io::Error::other)?.unwrap_or_else(|panic| resume_unwind(panic)))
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
    catch_unwind(build).unwrap_or_else(|_| Err(io::Error::from_raw_os_error(errno::EAGAIN)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cleaning_up_takes_another_thread_though_all_those_for_files_are_stuck() {
        let (runtime, gate) = (runtime().unwrap(), Arc::new(std::sync::Barrier::new(MAX_FILE_THREADS + 1)));
        for gate in std::iter::repeat_n(Arc::clone(&gate), MAX_FILE_THREADS) {
            runtime.spawn(on_own_thread(move || (gate.wait(), gate.wait())));
        }
        gate.wait();
        let cleaning = clean_up(|| Some(std::thread::current().id()));
        let cleaner = runtime.block_on(async { tokio::time::timeout(Duration::from_secs(60), cleaning).await });
        gate.wait();
        assert_ne!(cleaner.unwrap().unwrap(), std::thread::current().id());
    }
}
