//! The way from the addon's threads into one JavaScript thread. All of the binding's `unsafe` is here.
//!
//! Each environment (the main thread, or a worker) has one thread-safe function. A worker can be terminated at any
//! moment, so that function is only called under a lock, which the environment's cleanup hook takes to retire it.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::Arc;

use napi::bindgen_prelude::{ToNapiValue, Unknown};
use napi::{Env, JsValue, check_status, sys};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

type Letter = Box<dyn FnOnce(&Env, &Mailbox) + Send>;

thread_local! {
    /// Usually one. A test runner that loads the addon afresh makes more.
    static MAILBOXES: RefCell<Vec<Rc<Mailbox>>> = const { RefCell::new(Vec::new()) };
}

/// The JavaScript thread's side.
pub struct Mailbox {
    env: sys::napi_env,
    slot: Slot,
    /// How many things keep the event loop alive.
    holds: Cell<usize>,
    /// Cancelled when the environment is torn down.
    pub closing: CancellationToken,
}

/// The side for any thread.
#[derive(Clone)]
pub struct Slot(Arc<Mutex<Post>>);

#[derive(Default)]
struct Post {
    /// `None` once the environment is closing.
    function: Option<ThreadsafeFunction>,
    letters: Vec<Letter>,
}

struct ThreadsafeFunction(sys::napi_threadsafe_function);

// SAFETY: a thread-safe function is made to be called from any thread.
unsafe impl Send for ThreadsafeFunction {}

/// The means to settle a promise.
pub struct Deferred(sys::napi_deferred);

// SAFETY: on other threads it is only carried. Settling takes an `Env`, which never leaves its own thread.
unsafe impl Send for Deferred {}

impl Mailbox {
    pub fn of(env: &Env) -> napi::Result<Rc<Self>> {
        if let Some(mailbox) = Self::find(env.raw()) {
            return Ok(mailbox);
        }
        let slot =
            Slot(Arc::new(Mutex::new(Post { function: Some(ThreadsafeFunction::new(env)?), ..Post::default() })));
        let mailbox = Rc::new(Self { env: env.raw(), slot, holds: Cell::new(0), closing: CancellationToken::new() });
        // Hooks run last in, first out, so this one runs before the runtime's own frees the function.
        env.add_env_cleanup_hook(Rc::clone(&mailbox), |mailbox| mailbox.close())?;
        MAILBOXES.with_borrow_mut(|mailboxes| mailboxes.push(Rc::clone(&mailbox)));
        Ok(mailbox)
    }

    pub fn slot(&self) -> Slot {
        self.slot.clone()
    }

    /// Keeps the event loop alive until a matching `release`.
    pub fn hold(&self) {
        if self.holds.replace(self.holds.get() + 1) == 0
            && let Some(function) = &self.slot.0.lock().function
        {
            // SAFETY: the function is not retired, and this is its environment's thread.
            unsafe { sys::napi_ref_threadsafe_function(self.env, function.0) };
        }
    }

    pub fn release(&self) {
        if self.holds.replace(self.holds.get().saturating_sub(1)) == 1
            && let Some(function) = &self.slot.0.lock().function
        {
            // SAFETY: as in `hold`.
            unsafe { sys::napi_unref_threadsafe_function(self.env, function.0) };
        }
    }

    fn find(env: sys::napi_env) -> Option<Rc<Self>> {
        let found = MAILBOXES.try_with(|all| all.borrow().iter().find(|mailbox| mailbox.env == env).cloned());
        found.ok().flatten()
    }

    fn close(&self) {
        let retired = std::mem::take(&mut *self.slot.0.lock());
        drop(retired);
        self.closing.cancel();
        let _ = MAILBOXES.try_with(|all| all.borrow_mut().retain(|mailbox| mailbox.env != self.env));
    }
}

impl Slot {
    /// Has `letter` run on the JavaScript thread, or drops it if that has ended.
    pub fn post(&self, letter: impl FnOnce(&Env, &Mailbox) + Send + 'static) {
        let mut guard = self.0.lock();
        let post = &mut *guard;
        let Some(function) = &post.function else { return };
        post.letters.push(Box::new(letter));
        // One call serves every letter that arrives before it is answered.
        if post.letters.len() > 1 {
            return;
        }
        let mode = sys::ThreadsafeFunctionCallMode::nonblocking;
        // SAFETY: the function is not retired, and cannot be while the lock is held.
        if unsafe { sys::napi_call_threadsafe_function(function.0, null_mut(), mode) } != sys::Status::napi_ok {
            post.function = None;
        }
    }

    fn take(&self) -> Vec<Letter> {
        std::mem::take(&mut self.0.lock().letters)
    }
}

impl ThreadsafeFunction {
    fn new(env: &Env) -> napi::Result<Self> {
        const UNLIMITED_QUEUE: usize = 0;
        const ONE_OWNER: usize = 1;
        let name = env.create_string("hostrun")?;
        let mut function = null_mut();
        // SAFETY: the environment and the name are live, and the optional arguments are null.
        check_status!(unsafe {
            sys::napi_create_threadsafe_function(
                env.raw(),
                null_mut(),
                null_mut(),
                name.raw(),
                UNLIMITED_QUEUE,
                ONE_OWNER,
                null_mut(),
                None,
                null_mut(),
                Some(deliver),
                &raw mut function,
            )
        })?;
        // SAFETY: the function was just made, on this thread.
        check_status!(unsafe { sys::napi_unref_threadsafe_function(env.raw(), function) })?;
        Ok(Self(function))
    }
}

/// The runtime calls this with a null environment for calls that are left over at its teardown.
extern "C" fn deliver(env: sys::napi_env, _function: sys::napi_value, _context: *mut c_void, _data: *mut c_void) {
    let Some(mailbox) = Mailbox::find(env) else { return };
    for letter in mailbox.slot.take() {
        let _ = catch_unwind(AssertUnwindSafe(|| letter(&Env::from_raw(env), &mailbox)));
    }
}

impl Deferred {
    /// Also returns the promise.
    pub fn new(env: &Env) -> napi::Result<(Self, sys::napi_value)> {
        let (mut deferred, mut promise) = (null_mut(), null_mut());
        // SAFETY: the environment is live, and both results are written.
        check_status!(unsafe { sys::napi_create_promise(env.raw(), &raw mut deferred, &raw mut promise) })?;
        Ok((Self(deferred), promise))
    }

    pub fn resolve(self, env: &Env, value: Unknown) {
        // SAFETY: a deferred is settled once, since this consumes it, and the value is live in this environment.
        unsafe { sys::napi_resolve_deferred(env.raw(), self.0, value.raw()) };
    }

    pub fn reject(self, env: &Env, error: Unknown) {
        // SAFETY: as in `resolve`.
        unsafe { sys::napi_reject_deferred(env.raw(), self.0, error.raw()) };
    }
}

impl<T> ToNapiValue for super::promise::Promise<T> {
    unsafe fn to_napi_value(_env: sys::napi_env, promise: Self) -> napi::Result<sys::napi_value> {
        Ok(promise.raw)
    }
}
