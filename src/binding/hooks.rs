//! `runHooks`.

use std::time::Duration;

use napi::Env;
use napi_derive::napi;

use crate::binding::cancel::Cancellation;
use crate::binding::process::exit::Exit;
use crate::binding::process::options::{NativeProcessOptions, duration};
use crate::binding::promise::{self, Promise, Result};
use crate::hooks::{self, Decision, Event, Hook, Outcome, Report};

#[napi(object, object_to_js = false)]
pub struct NativeHook {
    pub command: String,
    pub args: Option<Vec<String>>,
    pub timeout_ms: f64,
    pub advisory: bool,
}

#[napi(object, object_to_js = false)]
pub struct NativeHookEvent {
    pub name: String,
    pub input: String,
    pub fail_closed: bool,
}

/// `'deny'` refuses a tool call; `'block'` is a refusal on any other event.
#[napi(string_enum = "lowercase")]
pub enum HookDecision {
    Allow,
    Ask,
    Deny,
    Block,
}

/// How one hook ended.
#[napi(object, use_nullable = true, object_from_js = false)]
pub struct HookReport {
    pub command: String,
    pub exit: Exit,
    /// Why it failed or was not understood. Exit code 2 is an answer, not a failure.
    pub error: Option<String>,
}

/// What the hooks of one event decided together.
#[napi(object, use_nullable = true, object_from_js = false)]
pub struct NativeHookOutcome {
    /// The strongest decision: a refusal, then `'ask'`, then `'allow'`. Null if no hook decided.
    pub decision: Option<HookDecision>,
    /// The reasons given for that decision, one on each line.
    pub reason: Option<String>,
    /// Why the whole turn should end, if a hook said `"continue": false`.
    pub halt: Option<String>,
    /// The JSON text of an object.
    pub updated_input: Option<String>,
    /// Texts for the model.
    pub context: Vec<String>,
    /// Every hook that ran, in the configuration's order.
    pub hooks: Vec<HookReport>,
}

#[napi]
pub fn run_hooks(
    env: &Env,
    hooks: Vec<NativeHook>,
    event: NativeHookEvent,
    options: NativeProcessOptions,
    cancellation: Option<&Cancellation>,
) -> Result<Promise<NativeHookOutcome>> {
    let settings = options.into_settings(env, cancellation)?;
    let hooks = hooks.into_iter().map(Hook::from).collect();
    let event = Event { name: event.name, input: event.input.into_bytes(), fail_closed: event.fail_closed };
    promise::spawn(env, async { Ok(hooks::run_all(hooks, event, settings).await?.into()) })
}

impl From<NativeHook> for Hook {
    fn from(NativeHook { command, args, timeout_ms, advisory }: NativeHook) -> Self {
        Self { command, args, timeout: duration(Some(timeout_ms)).unwrap_or(Duration::MAX), advisory }
    }
}

impl From<Outcome> for NativeHookOutcome {
    fn from(Outcome { decision, reason, halt, updated_input, context, hooks }: Outcome) -> Self {
        let decision = decision.map(|decision| match decision {
            Decision::Allow => HookDecision::Allow,
            Decision::Ask => HookDecision::Ask,
            Decision::Deny => HookDecision::Deny,
            Decision::Block => HookDecision::Block,
        });
        let report = |Report { command, exit, error }| HookReport { command, exit: exit.into(), error };
        Self { decision, reason, halt, updated_input, context, hooks: hooks.into_iter().map(report).collect() }
    }
}
