//! Reads a hook's stdout: nothing, plain text, or one JSON object in Claude Code's format.

use super::rules::{Answer, Decision, Rules};
use crate::json::{Json, MAX_VALUES, fields_of, parse, shape};

shape! {
    struct Top<'a> {
        proceed = "continue": Json<'a>,
        stop_reason = "stopReason": Json<'a>,
        decision: Json<'a>,
        reason: Json<'a>,
        specific = "hookSpecificOutput": Json<'a>,
        background = "async": Json<'a>,
        suppress_output = "suppressOutput": Json<'a>,
        system_message = "systemMessage": Json<'a>,
        terminal_sequence = "terminalSequence": Json<'a>,
    }
    struct Specific<'a> {
        event = "hookEventName": Json<'a>,
        context = "additionalContext": Json<'a>,
        permission = "permissionDecision": Json<'a>,
        permission_reason = "permissionDecisionReason": Json<'a>,
        updated_input = "updatedInput": Json<'a>,
        updated_output = "updatedToolOutput": Json<'a>,
        updated_mcp_output = "updatedMCPToolOutput": Json<'a>,
        decision: Option<Requested<'a>>,
        action: Json<'a>,
    }
    struct Requested<'a> {
        behavior: Json<'a>,
        message: Json<'a>,
        interrupt: Json<'a>,
        updated_input = "updatedInput": Json<'a>,
    }
}

/// What a hook said, before the event's rules are applied to it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub plain_text: Option<String>,
    pub blocks: bool,
    pub permission: Option<Decision>,
    pub reason: Option<String>,
    pub halt: Option<String>,
    /// The JSON text of an object.
    pub updated_input: Option<String>,
    /// The JSON text of any value but null.
    pub updated_output: Option<String>,
    pub added_context: Option<String>,
    /// Why some or all of the output was not understood.
    pub flaw: Option<String>,
}

const DEFAULT_HALT: &str = "Stopped by hook";
const ALLOW: (&str, Decision) = ("allow", Decision::Allow);
const DENY: (&str, Decision) = ("deny", Decision::Deny);
const ASK: (&str, Decision) = ("ask", Decision::Ask);
/// A deferred call is one that somebody else has to decide.
const DEFER: (&str, Decision) = ("defer", Decision::Ask);

/// Whether its first line is `{"async": true}`, by which a hook says that nobody need wait for it.
pub fn announces_async(stdout: &str) -> bool {
    let first = stdout.lines().next().filter(|first| first.contains("async"));
    first.is_some_and(|first| fields_of::<Top>(first).background.bool() == Some(true))
}

impl Reply {
    pub fn flawed(flaw: String) -> Self {
        Self { flaw: Some(flaw), ..Self::default() }
    }

    pub fn read(stdout: &str, event: &str, rules: Rules) -> Self {
        let text = stdout.trim_start_matches('\u{feff}').trim();
        if let Ok(Some(top)) = parse::<Option<Top>>(text) {
            // One field of the wrong type voids the whole object, as it does in Claude Code.
            return Self::from_object(&top, event, rules).unwrap_or_else(Self::flawed);
        }
        let flaw = if text.starts_with('{') {
            Some("its output starts with { but is not one JSON object")
        } else {
            hides_an_answer(text).then_some("its output has other text before the JSON object")
        };
        // Lines of JSON that are no answers, as a log has them, are text.
        let is_log = || !hides_an_answer(text) && text.lines().all(|line| parse::<Json>(line).is_ok());
        let is_plain = !text.is_empty() && (!(text.starts_with('{') && text.ends_with('}')) || is_log());
        Self { plain_text: is_plain.then(|| text.to_owned()), flaw: flaw.map(str::to_owned), ..Self::default() }
    }

    fn from_object(top: &Top, event: &str, rules: Rules) -> Result<Self, String> {
        field(top.suppress_output, "suppressOutput", "a boolean", Json::bool)?;
        string(top.system_message, "systemMessage")?;
        string(top.terminal_sequence, "terminalSequence")?;
        let stop_reason = string(top.stop_reason, "stopReason")?;
        let halts = field(top.proceed, "continue", "a boolean", Json::bool)? == Some(false) && rules.heeds_halt;
        let blocks = one_of(top.decision, "decision", &[("approve", false), ("block", true)])?;
        let approves = blocks == Some(false) && matches!(rules.answer, Answer::ToolCall | Answer::ModelSwitch);
        let mut reply = Self {
            blocks: blocks == Some(true) && rules.heeds_common_verdict,
            permission: approves.then_some(Decision::Allow),
            reason: string(top.reason, "reason")?,
            halt: halts.then(|| stop_reason.unwrap_or_else(|| DEFAULT_HALT.to_owned())),
            ..Self::default()
        };
        let Some(specific) = field(top.specific, "hookSpecificOutput", "an object", Json::read::<Option<Specific>>)?
        else {
            return Ok(reply);
        };
        if !specific.event.is_string() {
            return Err("hookSpecificOutput has no hookEventName".to_owned());
        }
        if !specific.event.is(event) {
            reply.flaw = Some(format!("hookSpecificOutput.hookEventName must be {event}"));
            return Ok(reply);
        }
        if rules.heeds_added_context {
            reply.added_context = string(specific.context, "additionalContext")?;
        }
        reply.read_answer(&specific, rules.answer)?;
        Ok(reply)
    }

    fn read_answer(&mut self, specific: &Specific, answer: Answer) -> Result<(), String> {
        match answer {
            Answer::Nothing => {}
            Answer::ToolCall => {
                self.read_permission(specific, &[ALLOW, DENY, ASK, DEFER])?;
                self.read_input(specific.updated_input)?;
            }
            Answer::ModelSwitch => self.read_permission(specific, &[ALLOW, DENY, ASK])?,
            // There is nobody to ask, and the command cannot be changed. An allow adds nothing.
            Answer::SkillCommand => {
                self.read_permission(specific, &[ALLOW, DENY, ASK, DEFER])?;
                let changes = object(specific.updated_input, "updatedInput")?.is_some();
                self.permission = (changes || self.permission > Some(Decision::Allow)).then_some(Decision::Deny);
            }
            Answer::PermissionRequest => {
                self.read_request_verdict(specific.decision.as_ref().ok_or("decision must be an object")?)?;
            }
            Answer::Elicitation => {
                let words = [("accept", false), ("decline", true), ("cancel", true)];
                self.blocks |= one_of(specific.action, "action", &words)? == Some(true);
            }
            Answer::ToolOutput { of_mcp_tool } => {
                if !specific.updated_output.is_nullish() {
                    self.updated_output = self.hand_over(specific.updated_output, "updatedToolOutput");
                } else if of_mcp_tool && !specific.updated_mcp_output.is_nullish() {
                    self.updated_output = self.hand_over(specific.updated_mcp_output, "updatedMCPToolOutput");
                }
            }
        }
        Ok(())
    }

    fn read_permission(&mut self, specific: &Specific, words: &[(&str, Decision)]) -> Result<(), String> {
        self.permission = one_of(specific.permission, "permissionDecision", words)?.or(self.permission);
        let reason = string(specific.permission_reason, "permissionDecisionReason")?;
        if !self.blocks || self.permission == Some(Decision::Deny) {
            self.reason = reason.or(self.reason.take());
        }
        Ok(())
    }

    fn read_request_verdict(&mut self, requested: &Requested) -> Result<(), String> {
        self.permission =
            Some(one_of(requested.behavior, "behavior", &[ALLOW, DENY])?.ok_or("decision has no behavior")?);
        self.reason = string(requested.message, "message")?.or(self.reason.take());
        if self.permission == Some(Decision::Deny) && requested.interrupt.bool() == Some(true) {
            self.halt = Some(self.reason.clone().unwrap_or_else(|| DEFAULT_HALT.to_owned()));
        }
        self.read_input(requested.updated_input)
    }

    fn read_input(&mut self, input: Json) -> Result<(), String> {
        self.updated_input = object(input, "updatedInput")?.and_then(|input| self.hand_over(input, "updatedInput"));
        Ok(())
    }

    /// The text of a value that JavaScript is to parse.
    fn hand_over(&mut self, value: Json, name: &str) -> Option<String> {
        if !value.is_too_wide() {
            return value.raw().map(str::to_owned);
        }
        self.flaw = Some(format!("{name} has more than {MAX_VALUES} values"));
        // The hook allowed its own input, not the original.
        self.permission = self.permission.filter(|permission| *permission != Decision::Allow);
        None
    }
}

/// Whether other text surrounds what was meant as an answer. Parsing from each brace would take quadratic time.
fn hides_an_answer(text: &str) -> bool {
    let fields: [(&str, &[&str]); 3] = [
        (r#""hookSpecificOutput""#, &["{"]),
        (r#""decision""#, &[r#""block""#, r#""approve""#, r#""deny""#]),
        (r#""continue""#, &["false", "true"]),
    ];
    let Some((_, inside)) = text.split_once('{') else { return false };
    fields.iter().any(|(key, starts)| {
        let mut values = inside.split(key).skip(1).filter_map(|after| after.trim_start().strip_prefix(':'));
        values.any(|value| starts.iter().any(|start| value.trim_start().starts_with(start)))
    })
}

fn field<'a, T>(
    value: Json<'a>,
    name: &str,
    expected: &str,
    read: impl FnOnce(Json<'a>) -> Option<T>,
) -> Result<Option<T>, String> {
    if value.is_absent() {
        return Ok(None);
    }
    read(value).map(Some).ok_or_else(|| format!("{name} must be {expected}"))
}

/// An empty string counts as none.
fn string(value: Json, name: &str) -> Result<Option<String>, String> {
    Ok(field(value, name, "a string", Json::string)?.filter(|text| !text.is_empty()))
}

fn object<'a>(value: Json<'a>, name: &str) -> Result<Option<Json<'a>>, String> {
    field(value, name, "an object", |value| value.is_object().then_some(value))
}

fn one_of<T: Copy>(value: Json, name: &str, words: &[(&str, T)]) -> Result<Option<T>, String> {
    let expected = format!("one of {}", words.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", "));
    field(value, name, &expected, |value| words.iter().find(|(word, _)| value.is(word)).map(|(_, meaning)| *meaning))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_refusal_is_heeded_or_reported_whatever_surrounds_it(
            before in r#"[aé \n{}\[":]{0,8}"#,
            gap in "[ \n]{0,2}",
            after in r#"[aé \n{}\]":]{0,8}"#,
        ) {
            let stdout = format!(r#"{before}{{{gap}"decision"{gap}:{gap}"block"}}{after}"#);
            let reply = Reply::read(&stdout, "Stop", Rules::of("Stop", None));
            prop_assert!(reply.blocks || reply.flaw.is_some(), "{stdout}");
        }
    }
}
