//! The hooks of `hostrun/qvac`, which run one at a time and are judged by the harness's own rules.

use std::time::Duration;

use napi::Env;
use napi_derive::napi;

use crate::binding::cancel::Cancellation;
use crate::binding::hooks::NativeHook;
use crate::binding::process::exit::Exit;
use crate::binding::process::options::NativeProcessOptions;
use crate::binding::promise::{self, Promise, Result};
use crate::binding::text::{Text, hand_over};
use crate::hooks::Hook;
use crate::json::{Json, MAX_VALUES, parse};
use crate::process::{ForeignTree, Ran, Signal};

#[napi(object, use_nullable = true, object_from_js = false)]
pub struct QvacHookRun {
    pub exit: Exit,
    /// Null if it was over the limit.
    #[napi(ts_type = "string")]
    pub stdout: Option<Text>,
    pub stderr: String,
}

#[napi]
pub fn qvac_run_hook(
    env: &Env,
    hook: NativeHook,
    input: String,
    options: NativeProcessOptions,
    cancellation: Option<&Cancellation>,
) -> Result<Promise<QvacHookRun>> {
    let settings = options.into_settings(env, cancellation)?;
    promise::spawn(env, async {
        let Ran { exit, stdout, stderr, .. } = Hook::from(hook).run(input.into_bytes(), settings).await?;
        let stdout = (stdout.dropped_bytes == 0).then(|| hand_over(stdout.bytes));
        Ok(QvacHookRun { exit: exit.into(), stdout, stderr: stderr.into_text() })
    })
}

#[napi(object, use_nullable = true, object_from_js = false)]
pub struct QvacAnswerCheck {
    pub is_json: bool,
    pub flaw: Option<String>,
}

/// Looks at a hook's stdout before `JSON.parse` does, which would stall on millions of values, even in broken JSON.
#[napi]
pub fn qvac_check_answer(env: &Env, stdout: String) -> Result<Promise<QvacAnswerCheck>> {
    promise::spawn(env, async move {
        let answer = parse::<Json>(&stdout).ok();
        let flaw =
            answer.is_some_and(Json::is_too_wide).then(|| format!("command wrote over {MAX_VALUES} JSON values"));
        Ok(QvacAnswerCheck { is_json: answer.is_some(), flaw })
    })
}

/// The tree of a hook that the caller's own `spawn` started. It is empty unless `pid` is the host's child.
#[napi]
pub struct QvacHookTree {
    tree: Option<ForeignTree>,
}

#[napi]
impl QvacHookTree {
    #[napi(constructor)]
    pub fn new(pid: i32) -> Result<Self> {
        promise::guarded(|| Ok(Self { tree: ForeignTree::find_child(pid) }))
    }

    #[napi]
    pub fn kill(&self, env: &Env) -> Result<Promise<()>> {
        let tree = self.tree;
        promise::when_done(env, async move {
            if let Some(tree) = tree {
                tree.end(Signal::KILL, Duration::ZERO).await;
            }
        })
    }
}
