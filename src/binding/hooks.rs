//! `runHooks`.

use std::time::Duration;

use napi::Env;
use napi_derive::napi;

use crate::binding::cancel::Cancellation;
use crate::binding::process::exit::Exit;
use crate::binding::process::options::{NativeProcessOptions, duration};
use crate::binding::promise::{self, Promise, Result};
use crate::binding::text::{Text, hand_over};
use crate::hooks::condition::{self, Folders};
use crate::hooks::{self, Decision, Event, Hook, Outcome, Report};

#[napi(object, object_to_js = false)]
pub struct NativeHook {
    pub command: String,
    pub args: Option<Vec<String>>,
    pub timeout_ms: f64,
    pub advisory: bool,
    pub powershell: Option<bool>,
    pub blocks_on_failure: Option<bool>,
}

#[napi(object, object_to_js = false)]
pub struct NativeHookEvent {
    pub name: String,
    pub subject: Option<String>,
    pub input: String,
    pub fail_closed: bool,
}

/// What an `if` rule is tested against.
#[napi(object, object_to_js = false)]
pub struct NativeHookCall {
    pub tool: String,
    pub argument: Option<String>,
    pub cwd: String,
    pub project: String,
    pub home: String,
}

/// `'deny'` refuses a tool call or a permission; `'block'` is any other refusal.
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
    #[napi(ts_type = "string")]
    pub error: Option<Text>,
}

/// What the hooks of one event decided together.
#[napi(object, use_nullable = true, object_from_js = false)]
pub struct NativeHookOutcome {
    /// The strongest decision: a refusal, then `'ask'`, then `'allow'`. Null if no hook decided.
    pub decision: Option<HookDecision>,
    /// The reasons given for that decision, one on each line.
    #[napi(ts_type = "string")]
    pub reason: Option<Text>,
    /// Why the whole turn should end, if a hook said `"continue": false`.
    #[napi(ts_type = "string")]
    pub halt: Option<Text>,
    /// The JSON text of an object.
    #[napi(ts_type = "string")]
    pub updated_input: Option<Text>,
    /// The JSON text of any value but null.
    #[napi(ts_type = "string")]
    pub updated_tool_output: Option<Text>,
    /// Texts for the model.
    #[napi(ts_type = "Array<string>")]
    pub context: Vec<Text>,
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
    promise::guarded(|| Ok(crate::process::require_unix("running hooks")?))?;
    let settings = options.into_settings(env, cancellation)?;
    let hooks = hooks.into_iter().map(Hook::from).collect();
    let NativeHookEvent { name, subject, input, fail_closed } = event;
    let event = Event { name, subject, input: input.into_bytes(), fail_closed };
    promise::spawn(env, async { Ok(hooks::run_all(hooks, event, settings).await?.into()) })
}

#[napi(catch_unwind)]
pub fn hook_rule_field(tool: String) -> Option<&'static str> {
    condition::tested_field(&tool)
}

#[napi(catch_unwind)]
pub fn hook_rule_holds(rule: String, call: NativeHookCall) -> bool {
    let folders = Folders { cwd: call.cwd.into(), project: call.project.into(), home: call.home.into() };
    condition::holds(&rule, &call.tool, call.argument.as_deref(), &folders)
}

impl From<NativeHook> for Hook {
    fn from(NativeHook { command, args, timeout_ms, advisory, powershell, blocks_on_failure }: NativeHook) -> Self {
        Self {
            command,
            args,
            timeout: duration(Some(timeout_ms)).unwrap_or(Duration::MAX),
            advisory,
            powershell: powershell.unwrap_or_default(),
            blocks_on_failure: blocks_on_failure.unwrap_or_default(),
        }
    }
}

impl From<Outcome> for NativeHookOutcome {
    fn from(Outcome { decision, reason, halt, updated_input, updated_output, context, hooks }: Outcome) -> Self {
        let decision = decision.map(|decision| match decision {
            Decision::Allow => HookDecision::Allow,
            Decision::Ask => HookDecision::Ask,
            Decision::Deny => HookDecision::Deny,
            Decision::Block => HookDecision::Block,
        });
        let report =
            |Report { command, exit, error }| HookReport { command, exit: exit.into(), error: error.map(hand_over) };
        let hooks = hooks.into_iter().map(report).collect();
        let [reason, halt, updated_input, updated_tool_output] =
            [reason, halt, updated_input, updated_output].map(|text| text.map(hand_over));
        let context = context.into_iter().map(hand_over).collect();
        Self { decision, reason, halt, updated_input, updated_tool_output, context, hooks }
    }
}
