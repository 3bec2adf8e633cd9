//! The native end of an `AbortSignal`. napi's own would overwrite the caller's `onabort`.

use napi::Env;
use napi_derive::napi;
use tokio_util::sync::CancellationToken;

use super::mailbox::Mailbox;
use super::promise::{Failure, Result, guarded};

/// Stops the work that it was given to.
#[napi]
pub struct Cancellation {
    token: CancellationToken,
}

#[napi]
impl Cancellation {
    #[napi(constructor)]
    pub fn new(env: &Env) -> Result<Self> {
        guarded(|| Ok(Self { token: token_for(env, None)? }))
    }

    #[napi]
    pub fn cancel(&self) {
        self.token.cancel();
    }
}

/// A new token that is cancelled with `cancellation`, and when this environment is torn down.
pub fn token_for(env: &Env, cancellation: Option<&Cancellation>) -> std::result::Result<CancellationToken, Failure> {
    Ok(match cancellation {
        Some(cancellation) => cancellation.token.child_token(),
        None => Mailbox::of(env).map_err(Failure::internal)?.closing.child_token(),
    })
}
