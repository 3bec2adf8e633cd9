//! Turns what each hook did into a verdict, and all verdicts into one outcome.

use super::reply::Reply;
use super::rules::{Decision, Rules};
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

impl Outcome {
    /// `finished` is in the order of finishing, and gives each hook's position in the configuration.
    pub(super) fn decide(event: &Event, finished: Vec<(usize, Ran, Hook)>) -> Self {
        let mut verdicts: Vec<_> =
            finished.into_iter().map(|(position, ran, hook)| (position, Self::of_one(event, hook, ran))).collect();
        let decision = verdicts.iter().filter_map(|(_, verdict)| verdict.decision).max();
        let updated_input = verdicts.iter_mut().rev().find_map(|(_, verdict)| verdict.updated_input.take());
        let mut all = Self { decision, updated_input: updated_input.filter(|_| !refuses(decision)), ..Self::default() };

        verdicts.sort_by_key(|(position, _)| *position);
        let mut reasons = Vec::new();
        for (_, verdict) in verdicts {
            reasons.extend(verdict.reason.filter(|_| verdict.decision == decision));
            all.halt = all.halt.or(verdict.halt);
            all.context.extend(verdict.context);
            all.hooks.extend(verdict.hooks);
        }
        Self { reason: (!reasons.is_empty()).then(|| reasons.join("\n")), ..all }
    }

    fn of_one(event: &Event, hook: Hook, Ran { exit, stdout, stderr, .. }: Ran) -> Self {
        let rules = Rules::of(&event.name);
        let stderr = Some(stderr.into_text().trim().to_owned()).filter(|text| !text.is_empty());
        let reply = match (exit.reason, stdout.dropped_bytes) {
            (Reason::Exited, 0) => Reply::read(&stdout.into_text(), &event.name, rules.permission),
            (Reason::Exited, _) => {
                Reply { flaw: Some(format!("its output is over {MAX_STDOUT_BYTES} bytes")), ..Reply::default() }
            }
            _ => Reply::default(),
        };
        let error = failure(&hook, &exit, stderr.as_deref()).or(reply.flaw);

        let exited_to_block = exit.reason == Reason::Exited && exit.status.code == Some(BLOCKING_EXIT_CODE);
        let (decision, reason) = if reply.blocks || refuses(reply.permission) {
            (rules.block, reply.reason.or(stderr.filter(|_| exited_to_block)))
        } else if exited_to_block {
            (rules.block, stderr)
        } else if let Some(error) = error.as_ref().filter(|_| event.fail_closed) {
            (rules.block, Some(format!("A hook failed: {error}")))
        } else {
            (reply.permission, reply.reason)
        };

        let hooks = vec![Report { command: hook.command, exit, error }];
        if hook.advisory {
            return Self { hooks, ..Self::default() };
        }
        let plain_text = reply.plain_text.filter(|_| rules.heeds_plain_text && exit.ok());
        Self {
            decision,
            reason: decision.and(reason).or_else(|| refuses(decision).then(|| DEFAULT_REASON.to_owned())),
            halt: reply.halt.filter(|_| rules.heeds_halt),
            updated_input: reply.updated_input,
            context: plain_text.or(reply.added_context.filter(|_| rules.heeds_added_context)).into_iter().collect(),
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
