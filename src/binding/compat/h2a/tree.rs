//! Trees that hostrun did not start: an orphan's, or that of a caller's `spawnFn`.

use napi::Env;
use napi_derive::napi;

use crate::binding::process::exit::number;
use crate::binding::process::options::duration;
use crate::binding::promise::{self, Promise, Result};
use crate::os;
use crate::process::{ForeignTree, Signal};

/// One that may not be signalled counts as gone.
#[napi(js_name = "H2aTree")]
pub struct H2aTree(Option<ForeignTree>);

#[napi]
impl H2aTree {
    #[napi(constructor)]
    pub fn new(pid: f64, own_child_only: bool) -> Self {
        let find = if own_child_only { ForeignTree::find_child } else { ForeignTree::find };
        #[expect(clippy::cast_possible_truncation, reason = "the cast saturates, and no pid is that large")]
        Self((pid.fract() == 0.0).then_some(pid as i32).and_then(find))
    }

    /// Resolves to whether the tree is gone.
    #[napi]
    pub fn end(&self, env: &Env, signal: String, grace_ms: f64) -> Result<Promise<bool>> {
        let (tree, signal) = (self.0, Signal::named(&signal).unwrap_or(Signal::TERMINATE));
        let grace = duration(Some(grace_ms)).unwrap_or_default();
        promise::spawn(env, async move {
            Ok(match tree {
                Some(tree) => tree.end(signal, grace).await,
                None => true,
            })
        })
    }
}

/// With the pid, it names one process for good.
#[napi(js_name = "h2aStartTime", catch_unwind)]
pub fn h2a_start_time(pid: i32) -> Option<f64> {
    os::start_time(pid).map(number)
}
