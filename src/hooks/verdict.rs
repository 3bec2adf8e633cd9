//! Turns what each hook did into a verdict, and all verdicts into one outcome.

use super::reply::{Reply, announces_async};
use super::rules::{Decision, Refusing, Rules};
use super::{Event, Hook, MAX_STDOUT_BYTES};
use crate::process::{Exit, Ran, Reason, Status};

const BLOCKING_EXIT_CODE: i32 = 2;
const DEFAULT_REASON: &str = "Blocked by hook";

#[derive(Debug, Default)]
pub struct Outcome {
    pub decision: Option<Decision>,
    pub reason: Option<String>,
    pub halt: Option<String>,
    /// The JSON text of an object.
    pub updated_input: Option<String>,
    /// The JSON text of any value but null.
    pub updated_output: Option<String>,
    pub context: Vec<String>,
    /// In the configuration's order.
    pub hooks: Vec<Report>,
}

#[derive(Debug)]
pub struct Report {
    pub command: String,
    pub exit: Exit,
    pub error: Option<String>,
}

/// A hook that has ended.
struct Finished {
    hook: Hook,
    exit: Exit,
    /// `None` if it was over the limit.
    stdout: Option<String>,
    stderr: Option<String>,
}

impl Finished {
    fn new(hook: Hook, Ran { exit, stdout, stderr, .. }: Ran) -> Self {
        let stderr = Some(stderr.into_text().trim().to_owned()).filter(|text| !text.is_empty());
        Self { hook, exit, stdout: (stdout.dropped_bytes == 0).then(|| stdout.into_text()), stderr }
    }
}

/// All texts reach JavaScript in one step, so they share one limit. The longest go, so that none crowds out a refusal.
fn limit_together(finished: &mut [(usize, Finished)]) {
    let mut outputs: Vec<_> = finished.iter_mut().map(|(_, one)| &mut one.stdout).collect();
    outputs.sort_by_key(|output| output.as_ref().map(String::len));
    let mut total = 0;
    for output in outputs {
        total += output.as_ref().map_or(0, String::len);
        output.take_if(|_| total > MAX_STDOUT_BYTES);
    }
}

impl Outcome {
    /// `finished` is in the order of finishing, and gives each hook's position in the configuration.
    pub(super) fn decide(event: &Event, finished: Vec<(usize, Ran, Hook)>) -> Self {
        let mut finished: Vec<_> =
            finished.into_iter().map(|(position, ran, hook)| (position, Finished::new(hook, ran))).collect();
        limit_together(&mut finished);
        let mut verdicts: Vec<_> =
            finished.into_iter().map(|(position, one)| (position, Self::of_one(event, one))).collect();
        let decision = verdicts.iter().filter_map(|(_, verdict)| verdict.decision).max();
        let updated_input = verdicts.iter_mut().rev().find_map(|(_, verdict)| verdict.updated_input.take());
        let mut all = Self {
            decision,
            updated_input: updated_input.filter(|_| !refuses(decision)),
            updated_output: verdicts.iter_mut().rev().find_map(|(_, verdict)| verdict.updated_output.take()),
            ..Self::default()
        };

        verdicts.sort_by_key(|(position, _)| *position);
        let mut reasons = Vec::new();
        for (_, verdict) in verdicts {
            reasons.extend(verdict.reason.filter(|_| verdict.decision == decision || refuses(verdict.decision)));
            all.halt = all.halt.or(verdict.halt);
            all.context.extend(verdict.context);
            all.hooks.extend(verdict.hooks);
        }
        Self { reason: (!reasons.is_empty()).then(|| reasons.join("\n")), ..all }
    }

    fn of_one(event: &Event, Finished { hook, exit, stdout, stderr }: Finished) -> Self {
        let rules = Rules::of(&event.name, event.subject.as_deref());
        let guards = hook.blocks_on_failure && rules.failures != Refusing::Never;
        let announced = stdout.as_deref().is_some_and(announces_async);
        // A guard cannot put itself in the background: its exit code still counts.
        let advisory = hook.advisory || (announced && !guards);
        let reply = match (exit.reason, &stdout) {
            (Reason::Exited, Some(stdout)) if !announced => Reply::read(stdout, &event.name, rules),
            (Reason::Exited, None) => {
                Reply::flawed(format!("its output, alone or with other hooks', is over {MAX_STDOUT_BYTES} bytes"))
            }
            _ => Reply::default(),
        };
        let failure = failure(&hook, &exit, stderr.as_deref());
        // Claude Code sees no failure in output that it takes for plain text.
        let failed = failure.is_some() || (reply.flaw.is_some() && reply.plain_text.is_none());
        let error = failure.or(reply.flaw);
        let failure_refuses = event.fail_closed
            || (failed && (guards || rules.failures == Refusing::Always))
            || (exit.reason == Reason::Timeout && rules.failures == Refusing::OnRequestOrTimeout);

        let exited_to_block =
            rules.heeds_common_verdict && exit.reason == Reason::Exited && exit.status.code == Some(BLOCKING_EXIT_CODE);
        let (decision, reason) = if reply.blocks || refuses(reply.permission) {
            let denial = reply.permission.filter(|_| refuses(reply.permission));
            (denial.or(rules.block), reply.reason.or(stderr.filter(|_| exited_to_block)))
        } else if exited_to_block {
            (rules.block, stderr)
        } else if let Some(error) = error.as_ref().filter(|_| failure_refuses) {
            (rules.block, Some(format!("A hook failed: {error}")))
        } else {
            (reply.permission, reply.reason)
        };

        let hooks = vec![Report { command: hook.command, exit: exit.clone(), error }];
        if advisory {
            return Self { hooks, ..Self::default() };
        }
        let plain_text = reply.plain_text.filter(|_| rules.heeds_plain_text && exit.ok());
        Self {
            decision,
            reason: decision.and(reason).or_else(|| refuses(decision).then(|| DEFAULT_REASON.to_owned())),
            halt: reply.halt,
            updated_input: reply.updated_input,
            updated_output: reply.updated_output,
            context: plain_text.or(reply.added_context).into_iter().collect(),
            hooks,
        }
    }
}

fn refuses(decision: Option<Decision>) -> bool {
    decision >= Some(Decision::Deny)
}

fn failure(hook: &Hook, exit: &Exit, stderr: Option<&str>) -> Option<String> {
    let what = match (exit.reason, exit.status) {
        (Reason::Exited, Status { code: Some(0 | BLOCKING_EXIT_CODE), .. }) => return None,
        (Reason::Exited, Status { code: Some(code), .. }) => format!("exited with code {code}"),
        (Reason::Timeout, _) => format!("timed out after {} ms", hook.timeout.as_millis()),
        (Reason::Aborted, _) => "was aborted".to_owned(),
        (_, Status { signal: Some(signal), .. }) => format!("was killed by {signal}"),
        _ => "was killed".to_owned(),
    };
    Some(stderr.map_or_else(|| what.clone(), |stderr| format!("{what}: {stderr}")))
}
