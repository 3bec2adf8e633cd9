//! Runs work on the addon's threads, and gives JavaScript its outcome: a value, or an error with a `code`.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use napi::bindgen_prelude::{JsObjectValue, ToNapiValue, Unknown};
use napi::{Env, sys};
use napi_derive::napi;
use parking_lot::Mutex;

use super::mailbox::{Deferred, Mailbox, Slot};
use crate::error::Coded;
use crate::process::{StartError, runtime};

/// What an export returns. napi throws the error, with its status as the `code`.
pub type Result<T> = napi::Result<T, String>;

/// An error on its way to JavaScript. `?` makes one of any `Coded` error.
#[derive(Clone, Debug)]
pub struct Failure {
    pub code: &'static str,
    pub message: String,
}

impl Failure {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// A fault in hostrun, or a runtime that refused it something.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::new("INTERNAL", format!("internal error: {cause}"))
    }

    fn panicked(payload: Box<dyn std::any::Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Self::internal(text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("a panic"))
    }

    fn into_error(self, env: &Env) -> napi::Result<Unknown<'_>> {
        let mut error = env.create_error(napi::Error::from_reason(self.message))?;
        error.set_named_property("code", self.code)?;
        error.into_unknown(env)
    }
}

impl<E: Coded> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error.code(), error.to_string())
    }
}

impl From<Failure> for napi::Error<String> {
    fn from(failure: Failure) -> Self {
        Self::new(failure.code.to_owned(), failure.message)
    }
}

/// Wraps the body of a synchronous export, where a panic would otherwise abort the host.
pub fn guarded<T>(body: impl FnOnce() -> std::result::Result<T, Failure>) -> Result<T> {
    Ok(caught(body)?)
}

fn caught<T>(body: impl FnOnce() -> std::result::Result<T, Failure>) -> std::result::Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| Err(Failure::panicked(payload)))
}

/// Valid until the export that made it returns it.
pub struct Promise<T> {
    pub(super) raw: sys::napi_value,
    value: PhantomData<T>,
}

/// The work goes on if its environment is torn down, so it must end when `closing` is cancelled, as a tree does.
pub fn spawn<T, Work>(env: &Env, work: Work) -> Result<Promise<T>>
where
    T: ToNapiValue + Send + 'static,
    Work: Future<Output = std::result::Result<T, Failure>> + Send + 'static,
{
    guarded(|| launch(env, work, Manner::Plain))
}

/// Keeps work on files off the threads that supervise processes.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> std::result::Result<T, Failure> {
    let done = crate::os::on_own_thread(work).await;
    Ok(done.map_err(|source| StartError::System { action: "start a thread", source })?)
}

/// Does as much of `work` on this thread as needs no waiting, and gives the rest.
pub fn begin_here<Work: Future>(
    work: Work,
) -> std::result::Result<impl Future<Output = Work::Output> + use<Work>, Failure> {
    let _within = runtime()?.enter();
    let mut work = Box::pin(work);
    let begun = caught(|| Ok(work.as_mut().poll(&mut Context::from_waker(Waker::noop()))))?;
    Ok(async {
        match begun {
            Poll::Ready(output) => output,
            Poll::Pending => work.await,
        }
    })
}

/// As `spawn`, for work that has no result and cannot fail.
pub fn when_done(env: &Env, work: impl Future<Output = ()> + Send + 'static) -> Result<Promise<()>> {
    spawn(env, async {
        work.await;
        Ok(())
    })
}

/// As `spawn`, but the pending promise does not keep the event loop alive.
pub fn spawn_unref<T, Work>(env: &Env, work: Work) -> Result<Promise<T>>
where
    T: ToNapiValue + Send + 'static,
    Work: Future<Output = std::result::Result<T, Failure>> + Send + 'static,
{
    guarded(|| launch(env, work, Manner::Unreferenced))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Plain,
    Unreferenced,
}

fn launch<T, Work>(env: &Env, work: Work, manner: Manner) -> std::result::Result<Promise<T>, Failure>
where
    T: ToNapiValue + Send + 'static,
    Work: Future<Output = std::result::Result<T, Failure>> + Send + 'static,
{
    let runtime = runtime()?;
    let mailbox = Mailbox::of(env).map_err(Failure::internal)?;
    let (deferred, raw) = Deferred::new(env).map_err(Failure::internal)?;
    let slot = mailbox.slot();
    let holds_loop = manner != Manner::Unreferenced;
    runtime.spawn(async move {
        let outcome = catching_panics(work).await;
        slot.post(move |env: &Env, mailbox: &Mailbox| {
            if holds_loop {
                mailbox.release();
            }
            settle(*env, deferred, outcome);
        });
    });
    if holds_loop {
        mailbox.hold();
    }
    Ok(Promise { raw, value: PhantomData })
}

fn settle(env: Env, deferred: Deferred, outcome: std::result::Result<impl ToNapiValue, Failure>) {
    match caught(|| outcome?.into_unknown(&env).map_err(Failure::internal)) {
        Ok(value) => deferred.resolve(&env, value),
        Err(failure) => drop(failure.into_error(&env).map(|error| deferred.reject(&env, error))),
    }
}

/// As `spawn`, for work that does little but wait. This thread polls it, so no other has to be woken on the way.
pub fn wait_here<T, Work>(env: &Env, work: Work) -> Result<Promise<T>>
where
    T: ToNapiValue + 'static,
    Work: Future<Output = std::result::Result<T, Failure>> + Send + 'static,
{
    guarded(|| {
        let (runtime, mailbox) = (runtime()?, Mailbox::of(env).map_err(Failure::internal)?);
        let (deferred, raw) = Deferred::new(env).map_err(Failure::internal)?;
        mailbox.hold();
        let pending = Mutex::new(Some((Box::pin(work), deferred)));
        Arc::new(Waiting { runtime, slot: mailbox.slot(), pending }).poll(*env, &mailbox);
        Ok(Promise { raw, value: PhantomData })
    })
}

struct Waiting<Work> {
    runtime: &'static tokio::runtime::Runtime,
    slot: Slot,
    pending: Mutex<Option<(Pin<Box<Work>>, Deferred)>>,
}

impl<T: ToNapiValue, Work: Future<Output = std::result::Result<T, Failure>> + Send + 'static> Waiting<Work> {
    fn poll(self: Arc<Self>, env: Env, mailbox: &Mailbox) {
        let Some((mut work, deferred)) = self.pending.lock().take() else { return };
        let polled = caught(|| {
            let (_within, waker) = (self.runtime.enter(), Waker::from(Arc::clone(&self)));
            Ok(work.as_mut().poll(&mut Context::from_waker(&waker)))
        });
        match polled.unwrap_or_else(|failure| Poll::Ready(Err(failure))) {
            Poll::Pending => *self.pending.lock() = Some((work, deferred)),
            Poll::Ready(outcome) => {
                mailbox.release();
                settle(env, deferred, outcome);
            }
        }
    }
}

impl<T: ToNapiValue, Work: Future<Output = std::result::Result<T, Failure>> + Send + 'static> Wake for Waiting<Work> {
    fn wake(self: Arc<Self>) {
        // The work must not be dropped under the slot's lock, so `self` outlasts the call.
        let this = Arc::clone(&self);
        self.slot.post(move |env: &Env, mailbox: &Mailbox| this.poll(*env, mailbox));
    }
}

async fn catching_panics<T>(
    work: impl Future<Output = std::result::Result<T, Failure>>,
) -> std::result::Result<T, Failure> {
    let mut work = pin!(work);
    std::future::poll_fn(|context| {
        caught(|| Ok(work.as_mut().poll(context))).unwrap_or_else(|failure| Poll::Ready(Err(failure)))
    })
    .await
}

/// Keeps the event loop alive, or lets go of it again. Calls must pair up.
#[napi]
pub fn hold_event_loop(env: &Env, hold: bool) -> Result<()> {
    guarded(|| {
        let mailbox = Mailbox::of(env).map_err(Failure::internal)?;
        if hold {
            mailbox.hold();
        } else {
            mailbox.release();
        }
        Ok(())
    })
}
