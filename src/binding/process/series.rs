//! Lets the runs of a series share a keeper. Only JavaScript can tell when a series has ended.

use napi::Env;
use napi_derive::napi;

use crate::binding::cancel::{Cancellation, token_for};
use crate::binding::promise::{self, Promise, Result, guarded};
use crate::process::{Lease, runtime};

/// Has keepers handed on until `end` is cancelled, and resolves when they are no longer kept for that.
#[napi]
pub fn hand_keepers_on(env: &Env, end: &Cancellation) -> Result<Promise<()>> {
    let (end, lease) = (token_for(env, Some(end))?, Lease::begin());
    promise::spawn_unref(env, async move {
        end.cancelled().await;
        lease.end().await;
        Ok(())
    })
}

/// Blocks until no keeper is idle. For a host that is exiting, and so cannot wait for a promise.
#[napi]
pub fn dismiss_idle_keepers() -> Result<()> {
    guarded(|| {
        runtime()?.block_on(Lease::dismiss_spares());
        Ok(())
    })
}
